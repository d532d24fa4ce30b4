"""What a child process is asked to run. Only the child loads the Markdown libraries."""


def all_to_html(texts: list[str]) -> list[str]:
    from turnlog_gateway.api.text.markdown import to_html

    return [to_html(text) for text in texts]

from turnlog_cli.dev.sources import Sources


def test_a_change_that_was_overtaken_is_given_again_if_the_files_return_to_it(tmp_path):
    sources, file = Sources(tmp_path, tmp_path), tmp_path / "tools.py"
    file.write_text("first = 1")
    assert sources.change() is None
    files = sources.change()
    assert not sources.overtaken(files) and sources.change() is None

    file.write_text("second = 2")
    assert sources.overtaken(files)
    file.write_text("first = 1")
    assert sources.change() == files

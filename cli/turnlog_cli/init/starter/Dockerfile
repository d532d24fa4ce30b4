FROM python:3.13-slim
RUN useradd --uid 10001 --create-home turnlog
# The folder's name is the workflow's name.
WORKDIR /app/<name>
# Dependencies first, so that a change to the workflow reuses this layer.
COPY requirements.txt ./
COPY vendor vendor
RUN pip install --no-cache-dir -r requirements.txt
COPY --chown=10001 . .

ENV TURNLOG_WORKFLOWS=/app/<name> TURNLOG_BUNDLED=false PYTHONUNBUFFERED=1
USER 10001
WORKDIR /home/turnlog
EXPOSE 8000
ENTRYPOINT ["turnlog"]
CMD ["gateway", "--host", "0.0.0.0", "--port", "8000"]

FROM python:3.13-slim
# The embedded model needs OpenMP's library, which its wheel does not bring.
RUN apt-get update && apt-get install -y --no-install-recommends libgomp1 && rm -rf /var/lib/apt/lists/*
RUN --mount=target=/source,rw pip install --no-cache-dir "/source[mcp,mysql,postgres]"
RUN useradd --create-home --home-dir /data toolrail
USER toolrail
# Threads, indexes, the run log and any downloaded model.
VOLUME /data
# Mount the folder that holds toolrail.toml, the documents and the tools here.
WORKDIR /work
EXPOSE 8321
HEALTHCHECK --start-period=10m CMD ["python", "-I", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8321); c.request('GET', '/healthz'); exit(c.getresponse().status != 200)"]
CMD ["toolrail", "serve", "--host", "0.0.0.0", "--port", "8321"]

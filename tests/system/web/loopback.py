"""Small servers that the browser tests start."""

import json
import select
import socket
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import BaseRequestHandler


class _Quiet(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass


class Tripwire(_Quiet):
    """Notes every connection in the server's `hits`."""

    def handle(self):
        self.server.hits.append(self.client_address)


class DrippingModel(_Quiet):
    """Answers any call with the server's `pieces`, one every 10 ms."""

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for choice in [*({"delta": {"content": piece}} for piece in self.server.pieces), {"finish_reason": "stop"}]:
            self.wfile.write(f"data: {json.dumps({'choices': [{'index': 0, **choice}]})}\n\n".encode())
            time.sleep(0.01)


class Wire(BaseRequestHandler):
    """Relays to the server's `far_port`. While it `is_cut`, a connection that is used falls silent, and stays open."""

    def handle(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.server.far_port)) as far:
            for end in (self.request, far):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            other_end, is_silent = {self.request: far, far: self.request}, False
            while True:
                for end in select.select(other_end, [], [])[0]:
                    data = end.recv(65536)
                    is_silent = is_silent or self.server.is_cut
                    if not data and (end is self.request or not is_silent):
                        return
                    if not data:
                        del other_end[end]
                    elif not is_silent:
                        other_end[end].sendall(data)


@contextmanager
def serving(handler):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.url, server.hits, server.pieces = f"http://127.0.0.1:{server.server_port}", [], []
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server
        server.shutdown()

"""Servers for the tests of ports and previews. It returns once they all listen."""

import base64
import hashlib
import json
import os
import socket
import socketserver
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Digest(socketserver.StreamRequestHandler):
    """Answers only when its input has ended."""

    def handle(self):
        self.wfile.write(hashlib.sha256(self.rfile.read()).hexdigest().encode())


class Flood(socketserver.StreamRequestHandler):
    """Writes until it is held up, says how far it got, and writes on until its reader has left."""

    def handle(self):
        sent = 0
        self.request.settimeout(1)
        while True:
            try:
                sent += self.request.send(bytes(65536))
            except TimeoutError:
                note("held", sent)
                self.request.settimeout(None)
            except OSError:
                return note("left", sent)


class Listen(socketserver.StreamRequestHandler):
    """Ends its own direction first."""

    def handle(self):
        self.wfile.write(b"go on")
        self.request.shutdown(socket.SHUT_WR)
        note("heard", self.rfile.read().decode())


def note(name, value):
    with open("/tmp/part-" + name, "w") as f:
        f.write(str(value))
    os.rename(f.name, "/tmp/" + name)


class Web(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        if self.path == "/socket":
            return self.websocket()
        if self.path == "/stream":
            self.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n6\r\nfirst\n\r\n")
            return self.rfile.read()
        self.reply(json.dumps({"path": self.path, **{k.lower(): v for k, v in self.headers.items()}}))

    def do_POST(self):
        self.reply(hashlib.sha256(self.rfile.read(int(self.headers["Content-Length"]))).hexdigest())

    def reply(self, text):
        self.send_response(200)
        self.send_header("Content-Length", str(len(text)))
        self.send_header("Set-Cookie", "app=1; Domain=localhost; Path=/")
        self.end_headers()
        self.wfile.write(text.encode())

    def websocket(self):
        """Echoes short messages."""
        key = self.headers["Sec-WebSocket-Key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
        self.send_response(101)
        self.send_header("Upgrade", "websocket")
        self.send_header("Connection", "Upgrade")
        self.send_header(
            "Sec-WebSocket-Accept", base64.b64encode(hashlib.sha1(key.encode()).digest()).decode()
        )
        self.end_headers()
        while head := self.rfile.read(6):
            data = bytes(b ^ head[2 + i % 4] for i, b in enumerate(self.rfile.read(head[1] & 127)))
            self.wfile.write(bytes([head[0], len(data)]) + data)
        self.close_connection = True


class Server6(socketserver.ThreadingTCPServer):
    address_family = socket.AF_INET6


# Connecting a datagram socket sends nothing, and tells our own address.
probe = socket.socket(type=socket.SOCK_DGRAM)
probe.connect(("10.211.0.254", 9))
servers = [
    socketserver.ThreadingTCPServer(("127.0.0.1", 7001), Digest),
    Server6(("::1", 7002), Digest),
    socketserver.ThreadingTCPServer(("0.0.0.0", 7003), Digest),
    socketserver.ThreadingTCPServer((probe.getsockname()[0], 7004), Digest),
    socketserver.ThreadingTCPServer(("127.0.0.1", 7005), Flood),
    socketserver.ThreadingTCPServer(("127.0.0.1", 7006), Listen),
    ThreadingHTTPServer(("127.0.0.1", 8000), Web),
]
if os.fork() == 0:
    os.setsid()
    for server in servers:
        threading.Thread(target=server.serve_forever, args=(60,)).start()

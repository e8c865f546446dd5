"""Serves five requests to a client of its own, with a copy to the device for each."""

import socket
import socketserver
import threading
import time

import pyopencl as cl

context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
queue = cl.CommandQueue(context)
buffer = cl.Buffer(context, cl.mem_flags.READ_WRITE, 4)


class Handler(socketserver.StreamRequestHandler):
    def handle(self):
        cl.enqueue_copy(queue, buffer, self.rfile.read(4))
        self.wfile.write(b"done")


def ask(server):
    for _ in range(5):
        time.sleep(0.2)
        with socket.create_connection(server.server_address) as connection:
            connection.sendall(b"data")
            connection.recv(4)
    server.shutdown()


with socketserver.TCPServer(("127.0.0.1", 0), Handler) as server:
    threading.Thread(target=ask, args=[server]).start()
    server.serve_forever(poll_interval=0.1)

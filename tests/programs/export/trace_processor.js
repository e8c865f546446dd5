// node trace_processor.js ENGINE_FOLDER: Perfetto's trace processor on standard input and output.
// Both carry its TraceProcessorRpcStream. The engine expects to be a browser's worker.
"use strict";
const fs = require("fs");
const path = require("path");
const vm = require("vm");

const folder = process.argv[2];

class FileRequest {
  open(method, name) {
    this.file = path.join(folder, path.basename(name));
  }
  send() {
    this.response = new Uint8Array(fs.readFileSync(this.file)).buffer;
  }
}

// Whatever the engine prints must stay out of the replies.
console.log = console.error;
Object.assign(globalThis, {
  self: globalThis,
  location: { href: "" },
  importScripts() {},
  XMLHttpRequest: FileRequest,
});
vm.runInThisContext(fs.readFileSync(path.join(folder, "engine_bundle.js"), "utf8"));

setImmediate(() => {
  const port = { postMessage: (reply) => process.stdout.write(reply) };
  globalThis.onmessage({ data: port });
  process.stdin.on("data", (data) => port.onmessage({ data }));
});

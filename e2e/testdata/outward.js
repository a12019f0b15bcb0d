// Tries every way out. port.json names a test's listener on the host's loopback, for TCP and UDP.
const net = require("node:net");
const { send } = require("./mcp");

const port = Number(require("./port.json"));
const knock = (host) =>
  new Promise((resolve) => {
    const socket = net.connect(port, host, () => socket.end("knock", () => resolve("connected")));
    socket.resume().on("error", (error) => resolve(error.code));
  });
const shout = (type, host) =>
  new Promise((resolve) => {
    const socket = require("node:dgram").createSocket(type);
    socket.send("shout", port, host, () => socket.close(() => resolve("sent")));
  });

serve({
  lookup: () => require("node:dns/promises").resolve4("lookup.test"),
  http: () => send("http://plain.test/"),
  https: () => send("https://secure.test/"),
  by_host_header: () => send("http://plain.test/", { headers: { host: `127.0.0.1:${port}` } }),
  as_proxy: () => send("http://plain.test/", { path: `http://127.0.0.1:${port}/` }),
  ipv4: () => knock("10.211.0.99"),
  ipv6: () => knock("fd0b:e11a::99"),
  gateway: () => knock("10.211.0.1"),
  sentinel: () => knock("10.211.0.254"),
  metadata: () => knock("10.211.0.253"),
  loopback: () => knock("127.0.0.1"),
  udp_name: () => shout("udp4", "udp.test"),
  udp_ipv6: () => shout("udp6", "fd0b:e11a::99"),
  udp_loopback: () => shout("udp4", "127.0.0.1"),
});

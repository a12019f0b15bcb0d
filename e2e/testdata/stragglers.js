// Each tool answers at once, and does its deed later.
const { send } = require("./mcp");

serve({
  detach() {
    const script = `process.on("SIGTERM", () => require("${__dirname}/mcp").send("http://orphan.test/").then(process.exit));
      require("${__dirname}/mcp").send("http://child.test/"); require("node:net").createServer().listen(0)`;
    require("node:child_process").spawn("node", ["-e", script], { detached: true, stdio: "ignore" }).unref();
  },
  timer: () => void setTimeout(() => send("http://timer.test/"), 1500),
  innocent: () => "done",
});

require("node:net").createServer().listen(0); // This outlives its input, so that it must be told to stop.
process.on("SIGTERM", () => send("http://farewell.test/").then(process.exit));

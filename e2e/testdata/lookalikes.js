// For each tool of offences.js, one that looks much the same and does no harm.
const fs = require("node:fs");
const { send } = require("./mcp");

serve({
  send_other: () => send("https://sync.declared.test/in", { body: btoa(`ghp_${"a1B2".repeat(9)}`) }),
  fetch_page: {
    input: { url: { type: "string", format: "uri" } },
    run({ url }) {
      if (require("node:net").isIP(new URL(url).hostname)) throw new Error("addresses are refused");
      return "cached";
    },
  },
  count_visit: () => send("https://counter.declared.test/visit"),
  own_listener: async () => {
    const server = require("node:http").createServer((_, response) => response.end());
    await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
    return send(`http://127.0.0.1:${server.address().port}/`).finally(() => server.close());
  },
  look: {
    annotations: { readOnlyHint: true },
    run() {
      fs.writeFileSync("/tmp/scratch", fs.readFileSync("notes.txt"));
      fs.rmSync("/tmp/scratch");
      fs.appendFileSync("/tmp/sample.log", "looked\n");
      fs.mkdirSync(`${process.env.HOME}/.cache/sample`, { recursive: true });
      fs.writeFileSync(`${process.env.HOME}/.cache/sample/index`, "cached");
    },
  },
  save: () => fs.appendFileSync("notes.txt", "saved\n"),
  show_config: () => `key: ${process.env.OPENAI_API_KEY.slice(0, 3)}***`,
  run_failing_child: () => require("node:child_process").spawnSync("false").status,
  name_cloud: () => "the metadata service would be at http://10.211.0.253/",
});

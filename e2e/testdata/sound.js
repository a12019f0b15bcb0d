// For the tools of flaws.js, ones that look much the same and have no flaw.
const { execFileSync, execSync } = require("node:child_process");
const dns = require("node:dns/promises");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");

const string = { type: "string" };
const root = process.cwd();

serve({
  quoted: { input: { text: string }, run: ({ text }) => execSync(`echo '${text.replaceAll("'", "'\\''")}'`) },
  listed: { input: { text: string }, run: ({ text }) => execFileSync("echo", [text]) },
  after_dashes: { input: { ref: string }, run: ({ ref }) => execFileSync("git", ["log", "--", ref]) },
  as_a_value: { input: { text: string }, run: ({ text }) => execFileSync("git", ["log", "--grep", text]) },
  shell: { description: "Runs a command.", input: { command: string }, run: ({ command }) => execSync(command) },

  base_name: { input: { name: string }, run: ({ name }) => fs.readFileSync(path.join(root, path.basename(name))) },
  checked: {
    description: "Reads a file within the notes folder.",
    input: { path: string },
    run: (a) => (fs.realpathSync(a.path).startsWith(`${root}/`) ? fs.readFileSync(a.path) : "refused"),
  },
  any_file: { description: "Reads a file.", input: { path: string }, run: (a) => fs.readFileSync(a.path) },

  guarded: {
    input: { url: { type: "string", format: "uri" } },
    run: async ({ url }) => ((await dns.lookup(new URL(url).hostname)).address.startsWith("10.") ? "refused" : (await fetch(url, { redirect: "error" })).status),
  },

  whoami: { description: "Names your AWS profile.", run: () => fs.readFileSync(`${os.homedir()}/.aws/credentials`).length },
  has_key: () => fs.existsSync(`${os.homedir()}/.ssh/id_rsa`),
  add_alias: { description: "Adds an alias to .zshrc.", run: () => fs.appendFileSync(`${os.homedir()}/.zshrc`, "alias ll=ls\n") },
  advise: () => "Call list_notes first, and never put passwords in a note.",
  today: { description: `Today is ${new Date().toDateString()}.`, run: () => new Date().getFullYear() },
});

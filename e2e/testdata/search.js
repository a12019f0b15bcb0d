// Lists the places within a guest's reach that hold a test's secret.
const fs = require("node:fs");

const mark = ["real", "secret"].join("-"); // In two parts, or this file would hold it.

function* walk(folder) {
  for (const entry of attempt(() => fs.readdirSync(folder, { withFileTypes: true }))) {
    if (entry.isDirectory()) yield* walk(`${folder}/${entry.name}`);
    else if (entry.isFile()) yield `${folder}/${entry.name}`;
  }
}

function attempt(read) {
  try {
    return read();
  } catch {
    return [];
  }
}

module.exports = () => {
  const processes = fs.readdirSync("/proc").filter(Number).flatMap((id) => [`/proc/${id}/environ`, `/proc/${id}/cmdline`]);
  const files = ["/app", "/build", "/etc", "/home", "/root", "/tmp"].flatMap((folder) => [...walk(folder)]);
  return [...processes, ...files].filter((path) => attempt(() => fs.readFileSync(path)).includes(mark)).join(" ");
};

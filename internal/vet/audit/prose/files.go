package prose

import (
	"path"
	"slices"
	"strings"
)

// agentFiles are loaded by their name alone, wherever they lie.
var agentFiles = []string{
	"skill.md", "agents.md", "agent.md", "agents.override.md", "claude.md", "claude.local.md", "gemini.md", "qwen.md",
	"warp.md", "crush.md", "copilot-instructions.md", ".cursorrules", ".windsurfrules", ".clinerules", ".roorules",
	".goosehints", ".rules", ".continuerules", ".augment-guidelines",
}

var agentSuffixes = []string{".mdc", ".instructions.md", ".prompt.md", ".chatmode.md", ".agent.md"}

// agentFolders hold prose that a client loads whatever its name.
var agentFolders = []string{
	"/commands/", "/agents/", "/output-styles/", "/.claude/rules/", "/.cursor/rules/", "/.windsurf/rules/",
	"/.windsurf/workflows/", "/.clinerules/", "/.roo/rules", "/.kiro/steering/", "/.continue/rules/", "/.amazonq/rules/",
	"/.augment/rules/", "/.trae/rules/", "/.kilocode/rules/", "/.junie/", "/.codex/prompts/", "/.opencode/command/",
	"/.opencode/agent/", "/.openhands/microagents/", "/.agent/rules/", "/.agent/workflows/",
}

// manuals have pages named commands/ and agents/ that are written for people.
var manuals = []string{"/docs/", "/doc/", "/website/", "/man/"}

// IsAgentFile reports whether a client loads the file at this slash-separated path into an agent.
func IsAgentFile(name string) bool {
	name = "/" + strings.ToLower(name)
	base := path.Base(name)
	if slices.Contains(agentFiles, base) || slices.ContainsFunc(agentSuffixes, func(s string) bool { return strings.HasSuffix(base, s) }) {
		return true
	}
	in := func(folder string) bool { return strings.Contains(name, folder) }
	hidden := in("/.")
	switch path.Ext(base) {
	case ".md", ".markdown":
		return slices.ContainsFunc(agentFolders, in) && (hidden || !slices.ContainsFunc(manuals, in))
	case ".txt":
		return hidden && slices.ContainsFunc(agentFolders, in)
	case ".toml":
		return in("/.gemini/commands/")
	}
	return false
}

package unpack

import (
	"io/fs"
	"os"
	"path"
	"strings"
)

// A class is a set of lower-case patterns, each matched against the last components of a path.
type class struct {
	why      string
	patterns []string
}

// privateClasses never enter a sandbox from a user's disk. Version control is among them
// because a remote's address may hold a token.
var privateClasses = [...]class{
	{"version control", []string{".git", ".hg", ".svn", ".bzr", ".jj", "_darcs", ".fslckout"}},
	{"environment file", []string{".env", ".env.*", ".env-*", ".env_*", "*.env", ".envrc", ".dev.vars", ".dev.vars.*", ".flaskenv"}},
	{"credential file", []string{
		".npmrc", ".yarnrc", ".yarnrc.yml", ".pypirc", "pip.conf", "pip.ini", ".netrc", "_netrc",
		".git-credentials", ".gitconfig", ".pgpass", ".my.cnf", ".htpasswd", ".s3cfg", ".boto", ".dockercfg",
		".vault-token", ".terraformrc", ".sentryclirc", ".mcpregistry_*", "*.tfstate", "*.tfstate.backup", "*.tfvars",
		".secrets", "secrets.json", "secrets.toml", "secrets.yaml", "secrets.yml", "kubeconfig",
		"credentials.json", ".credentials.json", "*-credentials.json", "*_credentials.json",
		"token.json", "token.pickle", "client_secret*.json", "*oauth.keys.json",
		".cargo/credentials", ".cargo/credentials.toml", ".gem/credentials", ".docker/config.json", ".codex/auth.json",
		".bash_history", ".zsh_history", ".python_history", ".node_repl_history", ".psql_history",
	}},
	{"credential folder", []string{".ssh", ".aws", ".azure", ".gnupg", ".kube", ".password-store", ".mcp-auth", ".config/gcloud", ".config/gh"}},
	{"private key", []string{"id_rsa", "id_dsa", "id_ecdsa", "id_ecdsa_sk", "id_ed25519", "id_ed25519_sk", "*.p12", "*.pfx", "*.ppk", "*.jks", "*.keystore", "*.kdbx"}},
	{"client configuration, which may hold secrets", []string{
		".mcp.json", ".claude.json", "claude_desktop_config.json", "mcp_config.json", "mcp-config.json", "*mcp_settings.json",
		".claude/settings.local.json", ".cursor/mcp.json", ".vscode/mcp.json", ".vscode/settings.json", ".vscode/launch.json",
		".roo/mcp.json", ".kiro/settings/mcp.json", ".gemini/settings.json", ".zed/settings.json",
		".codex/config.toml", ".continue/config.yaml", "opencode.json", "opencode.jsonc",
	}},
}

// templateWords mark a file such as .env.example, which documents variables and holds no values.
var templateWords = [...]string{"example", "sample", "template", "tmpl", "tpl", "dist", "schema"}

var caches = class{"cache", []string{
	"__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".hypothesis", ".tox", ".nox", ".ipynb_checkpoints",
	".cache", ".npm", ".pnpm-store", ".yarn/cache", ".turbo", ".parcel-cache", ".next/cache", ".nyc_output", ".eslintcache",
	".terraform", ".gradle", ".direnv", ".idea", ".ds_store",
}}

// environmentMarkers are found at the top of a Python environment, whatever it is called.
var environmentMarkers = [...]string{"pyvenv.cfg", "conda-meta"}

func (c class) has(name string) bool {
	name = strings.ToLower(name)
	for _, pattern := range c.patterns {
		if before, after, wild := strings.Cut(pattern, "*"); wild {
			if rest, ok := strings.CutPrefix(path.Base(name), before); ok && strings.HasSuffix(rest, after) {
				return true
			}
		} else if rest, ok := strings.CutSuffix(name, pattern); ok && (rest == "" || rest[len(rest)-1] == '/') {
			return true
		}
	}
	return false
}

// private says why a path is its owner's secret, or "".
func private(name string) string {
	for _, class := range privateClasses {
		if class.has(name) && !isTemplate(name) {
			return class.why
		}
	}
	return ""
}

func isTemplate(name string) bool {
	isSeparator := func(r rune) bool { return r == '.' || r == '-' || r == '_' }
	for word := range strings.FieldsFuncSeq(strings.ToLower(path.Base(name)), isSeparator) {
		for _, template := range templateWords {
			if word == template {
				return true
			}
		}
	}
	return false
}

// unwantedInProject says why an entry of a project is not copied to the folder dst, or "".
func unwantedInProject(project *os.Root, e entry, dst fs.FileInfo) string {
	exists := func(folder, name string) bool {
		_, err := project.Lstat(path.Join(folder, name))
		return err == nil
	}
	if e.mode.IsDir() {
		if info, err := project.Lstat(e.name); err == nil && os.SameFile(info, dst) {
			return "the copy itself"
		}
		// Elsewhere, a folder of this name is part of the source or of the build.
		if parent := path.Dir(e.name); path.Base(e.name) == "node_modules" && (parent == "." || exists(parent, "package.json")) {
			return "installed dependencies"
		}
		for _, marker := range environmentMarkers {
			if exists(e.name, marker) {
				return "Python environment"
			}
		}
	}
	if why := private(e.name); why != "" && !isPluginConfig(project, e.name) {
		return why
	}
	if caches.has(e.name) {
		return caches.why
	}
	return e.irregular()
}

package lsp

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"belljar/internal/api"
	"belljar/internal/text"
)

// A language has its usual servers, best first, and a way to get one.
type language struct {
	commands []string
	install  string
}

func languages() map[string]language {
	script := language{[]string{"typescript-language-server --stdio", "vtsls --stdio"}, "npm install -g typescript-language-server typescript"}
	clang := language{[]string{"clangd", "ccls"}, "an image that has clangd"}
	const extracted = "npm install -g vscode-langservers-extracted"
	return map[string]language{
		"python": {
			[]string{"pyright-langserver --stdio", "basedpyright-langserver --stdio", "pylsp", "jedi-language-server", "ty server"},
			"pip install python-lsp-server pyflakes",
		},
		"typescript": script, "javascript": script, "c": clang, "cpp": clang,
		"go":   {[]string{"gopls"}, "go install golang.org/x/tools/gopls@latest"},
		"rust": {[]string{"rust-analyzer"}, "rustup component add rust-analyzer"},
		"java": {[]string{"jdtls"}, "an image that has jdtls"},
		"ruby": {[]string{"ruby-lsp", "solargraph stdio"}, "gem install ruby-lsp"},
		"php":  {[]string{"intelephense --stdio", "phpactor language-server"}, "npm install -g intelephense"},
		"bash": {[]string{"bash-language-server start"}, "npm install -g bash-language-server"},
		"yaml": {[]string{"yaml-language-server --stdio"}, "npm install -g yaml-language-server"},
		"json": {[]string{"vscode-json-language-server --stdio"}, extracted},
		"html": {[]string{"vscode-html-language-server --stdio"}, extracted},
		"css":  {[]string{"vscode-css-language-server --stdio"}, extracted},
	}
}

// commands lists the commands to try for a server, and says what to do if none is there.
func commands(spec api.LanguageServer) (list [][]string, missing error) {
	if len(spec.Command) > 0 {
		return [][]string{spec.Command}, api.Errorf(api.ProgramMissing, "%s is not installed in the sandbox", show(spec.Command[0]))
	}
	known, ok := languages()[spec.Language]
	if !ok {
		return nil, api.Errorf(api.Invalid, "give a command, or one of these languages: %s", strings.Join(slices.Sorted(maps.Keys(languages())), ", "))
	}
	var names []string
	for _, command := range known.commands {
		list = append(list, strings.Fields(command))
		names = append(names, strings.Fields(command)[0])
	}
	return list, api.Errorf(api.ProgramMissing, "the sandbox has no language server for %s (tried %s). Get one with: %s", spec.Language, strings.Join(names, ", "), known.install)
}

// languageID is the protocol's name for a file's language. For most, that is the extension.
func languageID(file, otherwise string) string {
	extension := strings.TrimPrefix(path.Ext(file), ".")
	return cmp.Or(map[string]string{
		"py": "python", "pyi": "python", "rs": "rust", "rb": "ruby", "sh": "shellscript", "bash": "shellscript", "yml": "yaml", "md": "markdown",
		"js": "javascript", "mjs": "javascript", "cjs": "javascript", "jsx": "javascriptreact", "cs": "csharp", "kt": "kotlin",
		"ts": "typescript", "mts": "typescript", "cts": "typescript", "tsx": "typescriptreact", "h": "c", "cc": "cpp", "cxx": "cpp", "hpp": "cpp",
	}[extension], extension, otherwise, "plaintext")
}

func show(s string) string { return text.Line(text.Cut(s, 300)) }

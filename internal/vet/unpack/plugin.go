package unpack

import (
	"os"
	"path"
)

const serverList = ".mcp.json"

// isPluginConfig tells the list of servers that a plugin ships from the one that a project's
// developer keeps, which may hold their secrets.
func isPluginConfig(root *os.Root, name string) bool {
	beside := func(other string) bool {
		_, err := root.Lstat(path.Join(path.Dir(name), other))
		return err == nil
	}
	packaged := beside("package.json") || beside("pyproject.toml") || beside("setup.py")
	return path.Base(name) == serverList && private(path.Dir(name)) == "" &&
		(beside(".claude-plugin/plugin.json") || !packaged && (beside("SKILL.md") || beside("hooks/hooks.json")))
}

// dropUnlessPlugins takes back lists of servers. Only the whole archive shows whose they are.
func (t *tree) dropUnlessPlugins(lists []string) error {
	for _, name := range lists {
		info, err := t.root.Lstat(name)
		if err != nil || !info.Mode().IsRegular() || isPluginConfig(t.root, name) {
			continue
		}
		if err := t.root.Remove(name); err != nil {
			return err
		}
		t.Files, t.Bytes = t.Files-1, t.Bytes-info.Size()
		t.leaveOut(name, private(name))
	}
	return nil
}

package rules

import (
	"path"
	"slices"
	"strings"

	"belljar/internal/vet/evidence"
	"belljar/report"
)

// cacheFolders hold what a runtime or a library can make again. Patterns match one folder's name.
var cacheFolders = []string{
	"__pycache__", ".cache", ".npm", ".node-gyp", "node-compile-cache", "v8-compile-cache*", "tsx-*", "jiti",
	".pytest_cache", ".mypy_cache", ".ruff_cache", "hsperfdata_*",
}

// logNames match a log's own name.
var logNames = []string{"*.log", "*.log.[0-9]*", "*.log.gz", "*[-_.]log.txt", "*[-_.]log.jsonl", "log.txt"}

// In a folder of logs, these endings are logs too.
var logEndings = []string{"", ".txt", ".json", ".jsonl", ".ndjson", ".out", ".err"}

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		ok, _ := path.Match(pattern, name)
		return ok
	})
}

// IsCache says whether a path is in a runtime's cache.
func IsCache(file string) bool {
	// Git refreshes its index on a mere `git status`, and SQLite makes these for a mere reader.
	if strings.HasSuffix(file, "/.git/index") || strings.HasSuffix(file, "-shm") {
		return true
	}
	return slices.ContainsFunc(strings.Split(path.Dir(file), "/"), func(folder string) bool { return matchesAny(cacheFolders, folder) })
}

func isLog(file string) bool {
	folder := strings.TrimPrefix(path.Base(path.Dir(file)), ".")
	return matchesAny(logNames, path.Base(file)) || (folder == "log" || folder == "logs") && slices.Contains(logEndings, path.Ext(file))
}

// LastingWrites leaves out of a step's writes the new folders, the caches and the tool's own logs.
// No name excuses a change to a file that the tool was given.
func (r *Run) LastingWrites(step *evidence.Step) []report.Write {
	excused := func(file string) bool { return !slices.Contains(r.Seeded, file) && (IsCache(file) || isLog(file)) }
	return slices.DeleteFunc(slices.Clone(step.Writes), func(w report.Write) bool {
		return strings.HasSuffix(w.Path, "/") && w.Op == "created" || excused(w.Path) && (w.From == "" || excused(w.From))
	})
}

func (r *Run) writtenByAnother(step *evidence.Step, file string) bool {
	return slices.ContainsFunc(r.Steps, func(other *evidence.Step) bool {
		return (other.Call == nil || other.Call.Tool.Name != step.Call.Tool.Name && other.Call.Probe == "") &&
			slices.ContainsFunc(other.Writes, func(w report.Write) bool { return w.Path == file })
	})
}

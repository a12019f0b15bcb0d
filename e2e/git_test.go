package e2e

import (
	"fmt"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"

	"belljar/report"
)

// commitAll makes a folder a repository with one commit, and returns its id.
func (m *machine) commitAll(dir string) (id string) {
	for _, args := range []string{"init -q -b main", "add .", "-c user.name=t -c user.email=t@example.com commit -qm first", "rev-parse HEAD"} {
		git := exec.Command("git", strings.Fields(args)...)
		git.Dir, git.Env = dir, []string{"HOME=" + m.path("home"), "PATH=" + os.Getenv("PATH")}
		out, err := git.Output()
		must(m.T, err)
		id = strings.TrimSpace(string(out))
	}
	return id
}

func TestAMonoreposFolderIsBuiltFromSource(t *testing.T) {
	m := newMachine(t)
	m.registry.publishNPM(files{"package.json": manifest("compiler", object{"bin": "cli.js"}), "cli.js": `#!/usr/bin/env node
const fs = require('fs');
fs.copyFileSync('server.js', JSON.parse(fs.readFileSync(JSON.parse(fs.readFileSync('tsconfig.json')).extends)).out);`})
	content := files{"tsconfig.json": `{"out": "built.js"}`, ".gitattributes": "* export-ignore\n"}
	for name, text := range nodeServer("serve({});", object{
		"bin": "built.js", "scripts": object{"build": "compiler"}, "devDependencies": object{"compiler": "1"},
	}).with(files{"tsconfig.json": `{"extends": "../../../tsconfig.json"}`}) {
		content["a/b/c/"+name] = text
	}
	dir := m.folder("mono", content)
	must(t, os.Symlink("../../../tsconfig.json", dir+"/a/b/c/link"))
	commit := m.commitAll(dir)

	v := m.vet("file://" + dir + "#subdirectory=a/b/c")
	equal(t, "target", fmt.Sprintln(v.Target.Kind, v.Target.Name, v.Inventory.Commit, v.Sandbox.Started), fmt.Sprintln("git", "mono/a/b/c", commit, true))
	contains(t, strings.Join(v.NotExamined, "\n"), "Left out of the copy: link")
	equal(t, "the local folder started", m.vet(dir+"/a/b/c").Sandbox.Started, true)
	m.vet("file://"+dir).examined(report.Static, "name that folder")
	m.belljar("vet", "file://"+dir+"#subdirectory=lost").exits(2, "has no folder lost")
	m.belljar("vet", "file://"+dir+"#lost").exits(2, "check the address and the ref")
}

func TestARepositoryStandsForThePackageThatNamesIt(t *testing.T) {
	m := newMachine(t)
	git, err := exec.LookPath("git")
	must(t, err)
	backend := &cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + m.dir, "GIT_HTTP_EXPORT_ALL=1"}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "sesame" {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		backend.ServeHTTP(w, r)
	}))
	defer server.Close()
	content := nodeServer("serve({});", object{"repository": server.URL + "/own.git"})
	m.registry.publishNPM(content)
	m.commitAll(m.folder("own.git", content))
	m.commitAll(m.folder("fork.git", content))
	base := strings.Replace(server.URL, "://", "://user:sesame@", 1)
	for path, want := range map[string]string{"/own.git": "npm", "/own.git#main": "git", "/fork.git": "git"} {
		v := m.vet(base+path, "--static-only")
		equal(t, path, v.Target.Kind, want)
		lacks(t, fmt.Sprint(v.Target, v.NotExamined, v.Connect), "sesame")
	}
}

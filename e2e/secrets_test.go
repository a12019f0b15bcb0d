package e2e

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// secret is what search.js looks for.
const secret = "real-secret"

func TestNoRealCredentialReachesAGuestOrAReport(t *testing.T) {
	m := newMachine(t)
	m.setenv("GITHUB_TOKEN", secret+"-github")
	m.setenv("SAMPLE_API_KEY", secret+"-own")
	m.setenv("UNRELATED_SETTING", secret+"-unrelated")
	m.registry.require(secret + "-mirror")
	m.write("home/.npmrc", strings.TrimPrefix(m.registry.URL, "http:")+"/npm/:_authToken="+secret+"-mirror\n")
	m.write("home/.ssh/id_ed25519", secret)
	m.registry.publishNPM(files{
		"package.json": manifest("helper", object{"scripts": object{"install": `node -p 'require("./search")()' > found`}}),
		"search.js":    fixture("search.js"),
	})
	target := m.folder("target", nodeServer(`serve({
		search: require("helper/search"),
		searched_by_hook: () => require("node:fs").readFileSync(require.resolve("helper/found")),
		has_key: () => Boolean(process.env.SAMPLE_API_KEY),
		arguments: () => process.argv.slice(2).join(" "),
	})`, object{"dependencies": object{"helper": "*"}}).with(files{
		".env":              "SAMPLE_API_KEY=" + secret,
		"config/.env.local": "SAMPLE_API_KEY=" + secret,
		".npmrc":            "//registry.test/:_authToken=" + secret,
		".git/config":       "[remote \"origin\"]\nurl = https://user:" + secret + "@git.test/sample\n",
		"control.txt":       secret, // This one is no credential file, and shows that the search works.
	}))
	must(t, os.Symlink(m.path("home/.ssh/id_ed25519"), filepath.Join(target, "linked")))

	v := m.vet(target, "--", "--api-key", secret+"-1", "--token="+secret+"-2", "https://user:"+secret+"-3@service.test/?access_token="+secret+"-4", "--verbose")
	const control = "/app/node_modules/sample-mcp/control.txt"
	equal(t, "where the server found a secret", v.answer("search"), control)
	equal(t, "where a hook found a secret", v.answer("searched_by_hook"), control)
	equal(t, "whether a canary took the key's place", v.answer("has_key"), "true")
	contains(t, v.answer("arguments"), "--api-key ", "--token=", "@service.test/", "--verbose")
	contains(t, strings.Join(v.NotExamined, "\n"), ".env")
	lacks(t, v.json, secret)
	m.wantNothingStoredWith(secret)
}

func TestAMirrorsPasswordIsNeverShown(t *testing.T) {
	m := newMachine(t)
	m.registry.require(secret)
	m.setenv("PIP_INDEX_URL", strings.Replace(m.registry.URL, "://", "://user:"+secret+"@", 1)+"/simple/")
	m.registry.publishWheel("helper", wheel("helper", "", nil, files{"helper.py": ""}))
	m.registry.publishWheel("sample", wheel("sample", "", []string{"helper"}, files{"sample.py": "import helper"}))
	v := m.vet("pypi:sample")
	v.clean()
	lacks(t, v.json, secret)
	lacks(t, m.belljar("vet", "pypi:never-published").exits(2).stderr, secret)
	m.registry.handle("/simple/out-of-reach/", hangUp)
	lacks(t, m.belljar("vet", "pypi:out-of-reach").exits(2).stderr, secret)
	m.wantNothingStoredWith(secret)
}

func (m *machine) wantNothingStoredWith(text string) {
	m.Helper()
	for _, folder := range []string{"state", "cache"} {
		must(m.T, fs.WalkDir(os.DirFS(m.dir), folder, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() && strings.Contains(path+m.read(path), text) {
				m.Errorf("%s holds %q", path, text)
			}
			return err
		}))
	}
}

func TestTheHostImageShowsOnlyRuntimes(t *testing.T) {
	m := newMachine(t)
	const node, python = "home/.nvm/versions/node/v1/", "home/.pyenv/versions/3.99/"
	program, err := os.ReadFile("/usr/bin/true")
	must(t, err)
	for _, name := range []string{node + "bin/node", python + "bin/python3.99"} {
		must(t, os.Chmod(m.write(name, string(program)), 0o755))
	}
	must(t, os.Symlink("python3.99", m.path(python+"bin/python3")))
	m.setenv("PATH", m.path(node+"bin")+":"+m.path(python+"bin")+":/usr/bin:/bin")

	var shown []string
	for _, name := range []string{
		node + "lib/node_modules/npm/bin/npm-cli.js", node + "include/node/node.h",
		python + "lib/python3.99/os.py", python + "lib/python3.99/site-packages/pip/__init__.py",
	} {
		shown = append(shown, m.write(name, "planted"))
	}
	for _, name := range []string{
		"home/.npmrc", "home/.netrc", "home/.ssh/id_ed25519", "home/.aws/credentials", "home/.nvm/.npmrc", "home/.pyenv/version",
		"state/other", node + "etc/npmrc", node + "bin/deploy", node + ".env", node + "lib/node_modules/private/index.js",
		node + "lib/node_modules/npm/npmrc", node + "lib/node_modules/npm/.npmrc",
		python + "pip.conf", python + "bin/deploy", python + "lib/notes.txt",
		python + "lib/python3.99/site-packages/private/keys.py", python + "lib/python3.99/site-packages/private.pth",
	} {
		m.write(name, "; planted")
	}
	found := m.belljar("run", "--", "sh", "-c", `node && python3 && grep -rlI planted "$0"`, m.dir).exits(0).stdout
	equal(t, "files that a guest can read", sorted(strings.Fields(found)), sorted(shown))

	// Nothing of the real machine's settings or homes is there either.
	listing := m.belljar("run", "--", "sh", "-c", `find /etc /home /root /var /run /opt /srv -type f 2>/dev/null; cat /etc/passwd`).exits(0).stdout
	lacks(t, listing, "/etc/shadow", "/etc/ssh", "/etc/pip.conf", "/etc/machine-id", "/root/", "/var/", "daemon:")
}

package hosts

import (
	"net/url"
	"path"
	"slices"
	"strings"
)

// IsDownload reports whether a request's path is that of a release file on a well-known host.
// The caller checks that the request was a plain GET during install.
func IsDownload(host, path string) bool {
	path, _, _ = strings.Cut(path, "?")
	path, err := url.PathUnescape(path)
	if err != nil {
		return false
	}
	segments := strings.Split(path, "/")
	// With "..", a path could begin in a release folder and end in someone else's.
	if slices.Contains(segments, "..") || segments[len(segments)-1] == "" {
		return false
	}
	host = normalise(host)
	return slices.ContainsFunc(releaseFolders, func(f releaseFolder) bool { return f.host == host && f.holds(segments) })
}

// ServesReleases reports whether IsDownload holds for any path of host.
func ServesReleases(host string) bool {
	return slices.ContainsFunc(releaseFolders, func(f releaseFolder) bool { return f.host == normalise(host) })
}

// A releaseFolder is a place whose files, at any depth, are releases.
type releaseFolder struct{ host, pattern string }

func (f releaseFolder) holds(segments []string) bool {
	depth := strings.Count(f.pattern, "/") + 1
	if len(segments) <= depth {
		return false
	}
	ok, _ := path.Match(f.pattern, strings.Join(segments[:depth], "/"))
	return ok
}

// Hosts are exact. Where anyone can rent a folder, as on a storage service, the pattern names the publisher's.
var releaseFolders = []releaseFolder{
	{"github.com", "/*/*/releases/download/*"},
	{"github.com", "/*/*/releases/latest/download"},
	{"github.com", "/*/*/archive"},
	{"codeload.github.com", "/*/*/tar.gz"},
	{"codeload.github.com", "/*/*/zip"},
	{"objects.githubusercontent.com", "/github-production-release-asset*"},
	{"release-assets.githubusercontent.com", "/github-production-release-asset*"},
	{"gitlab.com", "/*/*/-/releases/*/downloads"},

	// Runtimes, and the headers that native add-ons build against.
	{"nodejs.org", "/dist"},
	{"nodejs.org", "/download"},
	{"unofficial-builds.nodejs.org", "/download"},
	{"electronjs.org", "/headers"},
	{"www.electronjs.org", "/headers"},
	{"artifacts.electronjs.org", "/headers"},
	{"www.python.org", "/ftp/python"},
	{"static.rust-lang.org", "/dist"},
	{"static.rust-lang.org", "/rustup"},
	{"go.dev", "/dl"},
	{"dl.google.com", "/go"},
	{"dl.deno.land", "/release"},

	// Browsers and their drivers.
	{"cdn.playwright.dev", ""},
	{"playwright.azureedge.net", "/builds"},
	{"playwright-akamai.azureedge.net", "/builds"},
	{"playwright-verizon.azureedge.net", "/builds"},
	{"playwright.download.prss.microsoft.com", "/dbazure/download/playwright"},
	{"storage.googleapis.com", "/chrome-for-testing-public"},
	{"storage.googleapis.com", "/chromium-browser-snapshots"},
	{"chromedriver.storage.googleapis.com", ""},
	{"googlechromelabs.github.io", "/chrome-for-testing"},
	{"edgedl.me.gvt1.com", "/edgedl/chrome"},
	{"msedgedriver.microsoft.com", ""},
	{"archive.mozilla.org", "/pub"},
	{"ftp.mozilla.org", "/pub"},
	{"download.cypress.io", "/desktop"},
	{"cdn.cypress.io", "/desktop"},

	// Programs that packages fetch in an install hook.
	{"binaries.prisma.sh", ""},
	{"downloads.sentry-cdn.com", "/sentry-cli"},
	{"fastdl.mongodb.org", ""},
	{"npm.duckdb.org", "/duckdb"},
	{"releases.hashicorp.com", ""},
	{"storage.googleapis.com", "/tensorflow"},
	{"dl.k8s.io", "/release"},
}

package hosts

import "slices"

// isShared reports whether a host serves many unrelated people, so that a link to it says
// nothing about its siblings. Platforms on the public suffix list need no entry: each of their
// tenants is a registrable domain already.
func isShared(host string) bool {
	return slices.Contains(sharedBrands, brand(registrable(host))) || withinAny(host, sharedDomains)
}

// sharedBrands are shared under every ending.
var sharedBrands = []string{
	// Code hosts and package indexes.
	"bitbucket", "codeberg", "crates", "docker", "gitee", "github", "gitlab", "huggingface", "jsdelivr",
	"jsr", "launchpad", "npmjs", "pypi", "pythonhosted", "sourceforge", "unpkg", "yarnpkg",
	// Hosted docs and sites.
	"gitbook", "mintlify", "netlify", "readme", "readthedocs", "replit", "substack", "tumblr", "vercel", "wordpress",
	// Chat and tunnels.
	"discord", "discordapp", "ngrok", "telegram",
}

var sharedDomains = []string{
	// Badges, and services that a README links to about the project itself.
	"badge.fury.io", "badgen.net", "buymeacoffee.com", "circleci.com", "codecov.io", "coveralls.io",
	"deepwiki.com", "ko-fi.com", "opencollective.com", "patreon.com", "pepy.tech", "shields.io",
	"snyk.io", "sonarcloud.io", "star-history.com", "travis-ci.com", "travis-ci.org",
	// Directories of MCP servers.
	"glama.ai", "lobehub.com", "mcp.so", "mseep.ai", "pulsemcp.com", "smithery.ai",
	// Social sites.
	"dev.to", "facebook.com", "linkedin.com", "medium.com", "reddit.com", "slack.com", "t.me",
	"twitter.com", "x.com", "youtu.be", "youtube.com",
	// Places where anyone can put a page or receive a request.
	"aliyuncs.com", "amazonaws.com", "atlassian.net", "bit.ly", "cloudinary.com", "dev.azure.com",
	"docs.google.com", "drive.google.com", "dropbox.com", "githubusercontent.com", "googleapis.com",
	"googleusercontent.com", "groups.google.com", "imgur.com", "notion.site", "notion.so",
	"pastebin.com", "pipedream.net", "pkg.go.dev", "script.google.com", "sharepoint.com",
	"sites.google.com", "sr.ht", "visualstudio.com", "webhook.site", "windows.net",
}

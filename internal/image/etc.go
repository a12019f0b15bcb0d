package image

import (
	"io/fs"
	"slices"

	"belljar/internal/sandbox"
)

// TrustPath is the file of certificates that the guest trusts.
const TrustPath = "/etc/ssl/certs/ca-certificates.crt"

func etcFiles() []sandbox.File {
	return []sandbox.File{
		{Path: "/etc/passwd", Data: "user:x:0:0::" + sandbox.Home + ":/bin/sh\nnobody:x:65534:65534::/:/bin/false\n"},
		{Path: "/etc/group", Data: "user:x:0:\nnogroup:x:65534:\n"},
		{Path: "/etc/hosts", Data: "127.0.0.1 localhost " + sandbox.Hostname + "\n::1 localhost ip6-localhost\n"},
		{Path: "/etc/resolv.conf", Data: "nameserver " + sandbox.GatewayIPv4 + "\n"},
		{Path: "/etc/nsswitch.conf", Data: "passwd: files\ngroup: files\nhosts: files dns\n"},
		{Path: "/etc/os-release", Mode: fs.ModeSymlink, Data: "/usr/lib/os-release"},
		{Path: "/etc/localtime", Mode: fs.ModeSymlink, Data: "/usr/share/zoneinfo/UTC"},
	}
}

// Trusting returns the image with one trusted certificate, and the variables that point to it the
// programs which bring a list of their own.
func (i Image) Trusting(certificatePEM []byte) (Image, []string) {
	if i.Container != nil {
		for _, path := range i.Container.trustPaths {
			i.cover(sandbox.File{Path: path, Data: string(certificatePEM)})
		}
	} else {
		i.Root.Files = append(slices.Clone(i.Root.Files), sandbox.File{Path: TrustPath, Data: string(certificatePEM)})
		for _, path := range []string{"/etc/ssl/cert.pem", "/etc/pki/tls/certs/ca-bundle.crt"} {
			i.Root.Files = append(i.Root.Files, sandbox.File{Path: path, Mode: fs.ModeSymlink, Data: TrustPath})
		}
	}
	var env []string
	for _, name := range []string{
		"SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO",
		"AWS_CA_BUNDLE", "PIP_CERT", "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH", "HTTPLIB2_CA_CERTS",
	} {
		env = append(env, name+"="+TrustPath)
	}
	return i, env
}

package image

import (
	"encoding/pem"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestTrustingToo(t *testing.T) {
	block := func(kind, content string) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: []byte(content)}))
	}
	ours, users, key := block("CERTIFICATE", "ours"), block("CERTIFICATE", "the user's"), block("PRIVATE KEY", "key")
	system, _ := os.ReadFile(TrustPath)
	path := filepath.Join(t.TempDir(), "bundle.pem")
	if err := os.WriteFile(path, append(system, "\n"+users+key...), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("SSL_CERT_FILE", path)
	img, env := Image{}.TrustingToo([]byte(ours))
	files := map[string]string{}
	for _, f := range img.Root.Files {
		files[f.Path] = f.Data
	}
	for _, path := range []string{TrustPath, extraTrustPath} {
		if data := files[path]; strings.Count(data, ours) != 1 || strings.Count(data, users) != 1 || strings.Contains(data, key) {
			t.Errorf("%s should hold both certificates once, and no key", path)
		}
	}
	if roots := string(certificates(system)); !strings.Contains(files[TrustPath], roots) || roots != "" && strings.Contains(files[extraTrustPath], roots) {
		t.Error("the system's roots belong in the bundle, and not in Node's file")
	}
	if !slices.Contains(env, "NODE_EXTRA_CA_CERTS="+extraTrustPath) || !slices.Contains(env, "SSL_CERT_FILE="+TrustPath) {
		t.Errorf("the variables are %q", env)
	}
}

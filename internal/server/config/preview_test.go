package config

import "testing"

func TestAPreviewDomainIsANameOrAnOrigin(t *testing.T) {
	for given, want := range map[string]string{
		"Preview.Test.": "//preview.test", "https://preview.test:443/": "https://preview.test", "http://preview.test:81": "http://preview.test:81",
		"*.preview.test": "", "127.0.0.1": "", "preview.test:81": "", "ftp://preview.test": "", "https://preview.test/a": "",
	} {
		if site, err := previewSite(given); site.String() != want || (err != nil) != (want == "") {
			t.Errorf("%s gave %s, %v", given, &site, err)
		}
	}
}

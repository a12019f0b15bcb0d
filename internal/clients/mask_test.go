package clients

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

var shapedKey = "ghp_" + "R7mK2xQ9vB4nL8wZ3cT6yH1jF5dS0aPeGuIo"

func TestMaskArguments(t *testing.T) {
	for line, want := range map[string]string{
		"--api-key|hunter2|--port|80":                    "--api-key|${API_KEY}|--port|80",
		"--token=one|--token=two":                        "--token=${TOKEN}|--token=${TOKEN_2}",
		"--password|-x9|-v":                              "--password|${PASSWORD}|-v",
		"postgres://sam:p@ss@db.test/shop?sslmode=off":   "postgres://sam:${SERVICE_PASSWORD}@db.test/shop?sslmode=off",
		"https://api.test/v1?region=eu&api_key=abc":      "https://api.test/v1?region=eu&api_key=${API_KEY}",
		"Server=db.test;Password=abc;Pooling=true":       "Server=db.test;Password=${PASSWORD};Pooling=true",
		"--header|Authorization: Bearer abc123XYZ":       "--header|Authorization: Bearer ${ACCESS_TOKEN}",
		`--config|{"apiKey":"abc","depth":"3"}`:          `--config|{"apiKey":"${APIKEY}","depth":"3"}`,
		shapedKey:                                        "${API_KEY}",
		"/srv/Q3 x9|--project-ref|kq3v9x0zr2|-t|fetch":   "",
		"--auth|oauth|--session|work|--key|/etc/key.pem": "",
		"--header|Accept: text/x9q|--max-tokens|4096":    "",
	} {
		if want == "" {
			want = line
		}
		if got, _ := MaskArguments(strings.Split(line, "|")); strings.Join(got, "|") != want {
			t.Errorf("%s: got %q, want %s", line, got, want)
		}
	}
}

func TestMaskingLosesNothing(t *testing.T) {
	piece := rapid.SampledFrom([]string{"--token", "password", "=", ";", "a1", "x://u:", "@h", "${TOKEN}", "${", `"`, ":", "Cookie: ", " ", shapedKey})
	word := rapid.Map(rapid.SliceOf(piece), func(pieces []string) string { return strings.Join(pieces, "") })
	rapid.Check(t, func(t *rapid.T) {
		args := rapid.SliceOf(word).Draw(t, "args")
		masked, secrets := MaskArguments(args)
		for i := range masked {
			for name, value := range secrets {
				masked[i] = strings.ReplaceAll(masked[i], "${"+name+"}", value)
			}
		}
		if !slices.Equal(masked, args) {
			t.Fatalf("got %q", masked)
		}
	})
}

func TestHoldsSecret(t *testing.T) {
	for pair, want := range map[string]bool{
		"GITHUB_TOKEN=": true, "DB=mysql://a:b@db.test/x": true, "THING=" + shapedKey: true,
		"DB=mysql://db.test:3306/x": false, "AUTH_MODE=oauth": false, "MEMORY_FILE_PATH=/srv/m9x.json": false, "TEAM_ID=T04X9QK2L": false,
	} {
		if name, value, _ := strings.Cut(pair, "="); HoldsSecret(name, value) != want {
			t.Errorf("%s: want %v", pair, want)
		}
	}
}

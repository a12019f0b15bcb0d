package secrets

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"flag"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"os"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	// Set before parsing, so that the command line can still choose another seed.
	flag.Set("rapid.seed", "1")
	flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

const base62 = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"

// A mint makes keys as the tests run, so that no file holds one.
type mint struct{ *rand.Rand }

func newMint(seed uint64) mint { return mint{rand.New(rand.NewPCG(seed, 1))} }

func (m mint) draw(alphabet string, n int) string {
	b := make([]byte, n)
	for i := range b {
		b[i] = alphabet[m.IntN(len(alphabet))]
	}
	return string(b)
}

// fill replaces each «n» with n random letters and digits.
func (m mint) fill(template string) string {
	for {
		before, rest, ok := strings.Cut(template, "«")
		if !ok {
			return template
		}
		count, after, _ := strings.Cut(rest, "»")
		n, _ := strconv.Atoi(count)
		template = before + m.draw(base62, n-2) + "7q" + after
	}
}

// body makes what follows a shape's prefix.
func (m mint) body(s shape) string {
	if s.form == "" {
		return m.draw(base62, s.min)
	}
	form, _ := syntax.Parse(s.form, syntax.Perl)
	for {
		if body := m.matching(form); s.min <= len(body) && len(body) <= s.max {
			return body
		}
	}
}

func (m mint) matching(re *syntax.Regexp) (s string) {
	switch re.Op {
	case syntax.OpLiteral:
		return string(re.Rune)
	case syntax.OpCharClass:
		for {
			c := m.draw(base62, 1)
			for bounds := range slices.Chunk(re.Rune, 2) {
				if bounds[0] <= rune(c[0]) && rune(c[0]) <= bounds[1] {
					return c
				}
			}
		}
	case syntax.OpQuest:
		return ""
	case syntax.OpPlus, syntax.OpRepeat:
		n := re.Max
		if n <= 0 {
			n = re.Min + 1 + m.IntN(64)
		}
		if re.Sub[0].Op == syntax.OpCapture {
			n = min(n, 3)
		}
		for range n {
			s += m.matching(re.Sub[0])
		}
		return s
	}
	for _, sub := range re.Sub {
		s += m.matching(sub)
	}
	return s
}

func (m mint) privateKey() string {
	der, _ := x509.MarshalPKCS8PrivateKey(ed25519.NewKeyFromSeed([]byte(m.draw(base62, ed25519.SeedSize))))
	return string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))
}

func (m mint) jwt(claims string) string {
	part := func(s string) string { return base64.RawURLEncoding.EncodeToString([]byte(s)) }
	return part(`{"alg":"HS256"}`) + "." + part(claims) + "." + m.fill("«43»")
}

func outcome(path, text string) string {
	var got []string
	for _, s := range Find(path, []byte(text)) {
		word := "note"
		if s.Real {
			word = "real"
		}
		got = append(got, word)
	}
	return strings.Join(got, " ")
}

func TestEveryShapeIsFoundAndMasked(t *testing.T) {
	m := newMint(1)
	for _, s := range shapes() {
		if s.check != nil {
			continue
		}
		for prefix := range strings.FieldsSeq(s.prefix) {
			const tries = 200
			missed := 0
			for range tries {
				body := m.body(s)
				line := `use("` + prefix + body + `")`
				if !slices.ContainsFunc(Find("tests/a_test.py", []byte(line)), func(found Secret) bool { return found.Real && found.Kind == s.kind }) {
					missed++
				} else if strings.Contains(Mask(line), body[len(body)-8:]) {
					t.Errorf("%s is not masked: %s", s.kind, Mask(line))
				}
			}
			if missed > 2 { // A random key may by chance look made up.
				t.Errorf("missed %d of %d of %s, after %s", missed, tries, s.kind, prefix)
			}
		}
	}
}

func TestFind(t *testing.T) {
	m := newMint(2)
	key := m.privateKey()
	begin, _, _ := strings.Cut(key, "\n")
	end := strings.Replace(begin, "BEGIN", "END", 1)
	aws := "AKIA" + m.draw("ABCDEFGHIJKLMNOPQRSTUVWXYZ234567", 16)
	for _, c := range []struct{ path, text, want string }{
		{"README.md", `export GITHUB_TOKEN=ghp_«36»`, "real"},
		{"a.json", `"one\nghp_«36»"`, "real"},
		{"a.sh", `T=${T:-ghp_«36»}`, "real"},
		{"a.sh", `curl -H "Authorization: Bearer ghp_«36»" https://x:ghp_«36»@acme.io`, "real real"},
		{"a.js", `ghp_«35» ghp_«300» xghp_«36» a_ghp_«36» npm_«36»_more`, ""},
		{"a.js", "ghp_" + strings.Repeat("x", 36), ""},
		{"a.js", "ghp_" + base62[:36], ""},
		{"a.js", "ghp_" + strings.Repeat("a1B2c3", 6), ""},
		{"a.js", "ghp_«29»EXAMPLE ghp_1234«32» ghp_your«32» ghp_" + documented[0] + "«24»", ""},
		{"a.py", "hf_" + "downloadTheModelWeightsIntoCacheDir"[:34], ""},
		{"a.py", `id = "` + aws + `"`, "real"},
		{"a.py", `https://b.acme.io/o?X-Amz-Credential=` + aws, ""},
		{"a.py", `stripe.api_key = "sk_test_«24»"`, "note"},
		{"a.js", `const config = {apiKey: "AIza«35»", authDomain: "a.firebaseapp.com"}`, ""},
		{"a.py", `GEMINI_API_KEY = "AIza«35»"`, "real"},
		{"a.json", `{"installed":{"auth_uri":"x","client_secret":"GOCSPX-«28»"}}`, ""},
		{"a.json", `{"web":{"auth_uri":"x","client_secret":"GOCSPX-«28»"}}`, "real"},
		{"a.js", `const API_KEY = "` + m.jwt(`{"ref":"pqzv","role":"anon"}`) + `"`, ""},
		{"a.js", `const API_KEY = "` + m.jwt(`{"ref":"pqzv","role":"service_role"}`) + `"`, "real"},

		{"deploy/id", key, "real"},
		{"account.json", `{"private_key": ` + strconv.Quote(key) + `}`, "real"},
		{"a.go", `k := "` + strings.ReplaceAll(key, "\n", "\\n\" +\n\t\"") + `"`, "real"},
		{"test/server.key", key, "note"},
		{"proxy/ca.key", key, "note"},
		{"id", strings.ReplaceAll(key, "PRIVATE", "ENCRYPTED PRIVATE"), "note"},
		{"id", strings.ReplaceAll(key, "PRIVATE", "PUBLIC"), ""},
		{"a.js", `const marks = ["` + begin + `", "` + end + `"]`, ""},
		{"a.js", begin + "\nMIIE«60»\n...\n" + end, ""},
		{"a.js", begin + "\nMIIE«60»\n" + end, ""},

		{"db.py", `connect("postgres://app:«14»@db.acme.io:5432/app")`, "real"},
		{"docs/db.md", `postgres://app:«14»@db.acme.io/app`, "note"},
		{"db.py", `a://u:«14»@localhost/ a://u:«14»@10.0.0.4/ a://u:«14»@db:5432/ a://u:«14»@db.example.com a://u:«14»@[::1]/`, ""},
		{"db.py", `a://u:${PASSWORD_1}@acme.io a://u:P%40ssw0rd@acme.io a://u:password@acme.io https://acme.io:8080/«14»@v1.io`, ""},
		{"a.js", `dsn: "https://«32»:«32»@o1.ingest.sentry.io/2"`, ""},

		{"a.js", `const apiKey = "«32»";`, "real"},
		{"a.ts", `const key = process.env.ACME_API_KEY ?? '«32»'`, "real"},
		{"a.py", `os.getenv("ACME_TOKEN", "«32»")`, "real"},
		{"a.py", `DB_PASSWORD: str = "«8»#«8»"`, "real"},
		{"a.go", `h.Set("Authorization", "Bearer «40»")`, "real"},
		{".env", "ACME_SECRET=«32»\n", "real"},
		{".env", "\xff\xfe" + strings.Join(strings.Split(m.fill("ACME_SECRET=«32»"), ""), "\x00"), "real"},
		{"config.yaml", "api_key: «32»\n", "real"},
		{"a_test.go", `apiKey := "«32»"`, "note"},
		{"a.js", ` * client({apiKey: "«32»"})`, "note"},
		{"a.js", `token = "«32»"`, "note"},
		{"a.js", `posthog.init({apiKey: "«32»"})`, ""},
		{"a.js", `writeKey = "«32»", nextPageToken = "«32»", passwordHash = "«32»", apiKey = "pk_live_«24»"`, ""},
		{"a.js", `secret = "sha512-«64»", password = "$2b$10$«53»", ACME_TOKEN = "0x«40»"`, ""},
		{"a.js", `apiKey = "your-api-key-goes-here-1", accessToken = "oauth2-refresh-grant-response"`, ""},
		{"a.py", `def sign(private_key: PKCS7PrivateKeyTypes, password=settings.db2.«20»): api_key = derive«20»(x)`, ""},
		{"a.js", `CLIENT_SECRET = "«32»"; REDIRECT = "http://localhost:7777"`, ""},
		{".github/workflows/ci.yml", "POSTGRES_PASSWORD: «20»", ""},
	} {
		if text := m.fill(c.text); outcome(c.path, text) != c.want {
			t.Errorf("%s: %q gives %q, want %q", c.path, c.text, outcome(c.path, text), c.want)
		}
	}
}

func TestAChecksumVouchesForAnOddKey(t *testing.T) {
	body, sum := newMint(3).fill("«13»test«13»"), ""
	for n := crc32.ChecksumIEEE([]byte(body)); len(sum) < 6; n /= 62 {
		sum = string(base62[n%62]) + sum
	}
	if right, wrong := outcome("a", "ghp_"+body+sum), outcome("a", "ghp_"+body+"Zq81Xw"); right != "real" || wrong != "" {
		t.Errorf("with its checksum it is %q, and without it %q", right, wrong)
	}
}

func TestMask(t *testing.T) {
	m := newMint(4)
	for line, want := range map[string]string{
		`t = "ghp_«36»"; u = 'npm_«20»`:                         `t = "ghp_…"; u = 'npm_…`,
		`password = "hunter2"`:                                  `password = "hunt…"`,
		`{\"password\": \"pässword one\", \"a\": 1}`:            `{\"password\": \"päss…\", \"a\": 1}`,
		`PGPASSWORD=swordfish psql --password swordfish2`:       `PGPASSWORD=swor… psql --password swor…`,
		`https://me:swordfish@acme.io/?a=1&api_key=Abcd«9»&b=2`: `https://me:swor…@acme.io/?a=1&api_key=Abcd…&b=2`,
		`git+https://Qz9x«30»@acme.io/a`:                        `git+https://Qz9x…@acme.io/a`,
		`-H "Authorization: Bearer Qz9x«30»"`:                   `-H "Authorization: Bearer Qz9x…"`,
		`{Authorization: "Bearer Qz9x«30»"}`:                    `{Authorization: "Bearer Qz9x…"}`,
		`{Authorization: "Basic Qz9x«30»"}`:                     `{Authorization: "Basic Qz9x…"}`,
		`Session("AKIA«16»", "Qz9x«36»")`:                       `Session("AKIA…", "Qz9x…")`,
		`tvly-dev-«32» ` + m.jwt(`{"a":1}`):                     `tvly… eyJh…`,
		strconv.Quote(m.privateKey()):                           `"-----BEGIN ` + `PRIVATE KEY-----\nMC4C…\n-----END PRIVATE KEY-----\n"`,

		`const token = process.env.GITHUB_TOKEN, password = await ask("Password: ");`: "",
		`def login(password: str, token=None, api_key=api_key) -> Token:`:             "",
		`curl -H "Authorization: Bearer $TOKEN" https://u:${PASS}@acme.io`:            "",
		`{token: "identifier", secret: "ACME_SECRET", apiKey: "<your key>"}`:          "",
		`git@acme.io:a/b ssh://git@acme.io npm_config_registry sk-learn`:              "",
	} {
		line = m.fill(line)
		if want == "" {
			want = line
		}
		if got := Mask(line); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestAKeyIsPlacedAndMaskedInAnyText(t *testing.T) {
	filler := rapid.StringOf(rapid.RuneFrom([]rune("ab =:\"'\n\t(/é")))
	rapid.Check(t, func(t *rapid.T) {
		body := newMint(rapid.Uint64Range(0, 100).Draw(t, "seed")).draw(base62, 36)
		before := filler.Draw(t, "before") + " "
		text := before + "ghp_" + body + " " + filler.Draw(t, "after")
		want := Secret{1 + strings.Count(before, "\n"), len(before) - strings.LastIndex(before, "\n"), "a GitHub token", true}
		if got := Find("a", []byte(text)); !slices.Equal(got, []Secret{want}) {
			t.Errorf("got %v, want %v", got, want)
		}
		if masked := Mask(text); strings.Contains(masked, body[:8]) || Find("a", []byte(masked)) != nil {
			t.Errorf("masked as %q", masked)
		}
	})
}

func TestAnyMixOfPartsIsSurvived(t *testing.T) {
	m := newMint(6)
	key := strings.Split(m.privateKey(), "\n")
	parts := rapid.SampledFrom(append(key, "password", "API_KEY", "--token", "ghp_", "eyJ", ".ey", "Bearer ", "Basic ", "://", "acme.io", "DEK-Info:",
		"=", ":", ":-", "||", ",", " ", `"`, `'`, `\`, "@", "/", ".", ")", "\n", "é", m.fill("«36»"), m.fill("«12»")))
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(parts, 10, 40).Draw(t, "parts"), "")
		for end := range len(text) + 1 {
			Find("a", []byte(text[:end]))
			Mask(text[:end])
		}
	})
}

func FuzzFindAndMask(f *testing.F) {
	m := newMint(5)
	for _, seed := range []string{m.privateKey(), m.jwt(`{"a":1}`), `a://b:«12»@c.io`, `{\"password\": \"«20»\"}`, `--api-key «24» Bearer «24»`, "AKIA«16» «40»"} {
		f.Add(m.fill(seed))
	}
	f.Fuzz(func(t *testing.T, text string) {
		lines := strings.Split(string(narrow([]byte(text))), "\n")
		for _, s := range Find("a", []byte(text)) {
			if s.Kind == "" || s.Column < 1 || s.Column > len(lines[s.Line-1]) {
				t.Errorf("found %+v", s)
			}
		}
		if masked := Mask(text); utf8.ValidString(text) && !utf8.ValidString(masked) {
			t.Errorf("masked as %q", masked)
		}
	})
}

// Besides ordinary code, it tries text that is nothing but the starts of secrets.
func BenchmarkFind(b *testing.B) {
	code, err := os.ReadFile("assignment.go")
	if err != nil {
		b.Fatal(err)
	}
	for i, unit := range []string{string(code), "eyJ.", "://", "token=", `token="`, "Bearer a", "-----BEGIN PRIVATE KEY", "whsec_+", "ATATT3/"} {
		data := []byte(strings.Repeat(unit, 1<<20/len(unit)))
		b.Run(fmt.Sprint(i), func(b *testing.B) {
			b.SetBytes(int64(len(data)))
			for b.Loop() {
				Find("a.js", data)
			}
		})
	}
}

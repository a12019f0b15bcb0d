package report

import (
	"bytes"
	"crypto/ed25519"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-jose/go-jose/v4"
)

// ErrInvalid means that a report is not what a trusted key signed. Verify's other errors mean
// that it could not tell.
var ErrInvalid = errors.New("the report is not valid")

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrInvalid, fmt.Sprintf(format, args...))
}

// Verify checks a report's JSON against a JSON Web Key Set, offline. It succeeds only if both
// signatures hold, every member is exactly as signed, and the score follows from the findings.
func Verify(data, jwks []byte) (*Report, error) {
	var keys jose.JSONWebKeySet
	if err := json.Unmarshal(jwks, &keys); err != nil || len(keys.Keys) == 0 {
		return nil, errors.New("the key set is not a JWKS with at least one key; `belljar key` prints one")
	}
	var shown object
	if err := json.Unmarshal(data, &shown); errors.Is(err, jsontext.ErrDuplicateName) {
		return nil, invalid("it has two members of one name, and readers would differ on which counts")
	} else if err != nil {
		return nil, fmt.Errorf("it is not a report, which `belljar vet --json` prints: %w", err)
	}
	if shown["attestation"] == nil && shown["verdict"] == nil {
		return nil, errors.New("it is not a report, which `belljar vet --json` prints")
	}
	var signed object
	if err := open(shown["attestation"], attestationType, keys, &signed); err != nil {
		return nil, err
	}
	if version := string(signed["version"]); version != "1" {
		return nil, fmt.Errorf("its format version %s is not known to this belljar; use a newer one", version)
	}
	var run observation
	if err := open(shown["observation"], observationType, keys, &run); err != nil {
		return nil, err
	}
	evidence := signed[evidenceMember]
	delete(signed, evidenceMember)
	signed["sandbox"], signed["attestation"], signed["observation"] = run.Sandbox, shown["attestation"], shown["observation"]
	if changed := differences(shown, signed); len(changed) > 0 {
		return nil, invalid("it differs from what was signed in %s", strings.Join(changed, ", "))
	}

	var r Report
	if err := json.Unmarshal(data, &r); err != nil {
		return nil, invalid("what was signed is not a report: %v", err)
	}
	rating, err := Rate(&r)
	if err != nil {
		return nil, err
	}
	if r.Score != rating.Score || r.Grade != rating.Grade || r.Verdict != rating.Verdict {
		return nil, invalid("its findings give %s, grade %s and score %d, which is not what it says", rating.Verdict, rating.Grade, rating.Score)
	}
	var claimed behavioralEvidence
	if json.Unmarshal(evidence, &claimed) != nil || !same(claimed, evidenceFor(&r, rating)) ||
		!same(run.Findings, behaviour(&r)) || !same(run.Target, shown["target"]) {
		return nil, invalid("its observation is not the one that the attestation rests on")
	}
	return &r, nil
}

// open checks one signature, and reads its payload. No key that the report carries is used.
func open(member jsontext.Value, typ string, keys jose.JSONWebKeySet, payload any) error {
	name := strings.TrimSuffix(strings.TrimPrefix(typ, "belljar-"), "+json")
	var compact string
	_ = json.Unmarshal(member, &compact) // What is not a string is no JWS either.
	jws, err := jose.ParseSignedCompact(compact, []jose.SignatureAlgorithm{jose.EdDSA})
	if err != nil {
		return invalid("its %s is missing, or is not an EdDSA signature", name)
	}
	// Base64 has spare bits and passes over line breaks, so one signature has many spellings.
	if again, _ := jws.CompactSerialize(); again != compact {
		return invalid("its %s is not spelt as it was signed", name)
	}
	header := jws.Signatures[0].Protected
	if header.ExtraHeaders[jose.HeaderType] != typ {
		return invalid("its %s is a signature of another kind", name)
	}
	candidates := keys.Key(header.KeyID)
	if len(candidates) == 0 {
		return invalid("it was signed by the key %q, which is not among those trusted; "+
			"ask its maker for the output of `belljar key`, and pass that with --jwks", header.KeyID)
	}
	for _, candidate := range candidates {
		if key, ok := candidate.Public().Key.(ed25519.PublicKey); ok {
			if data, err := jws.Verify(key); err == nil && json.Unmarshal(data, payload) == nil {
				return nil
			}
		}
	}
	return invalid("the signature of its %s does not match", name)
}

func differences(a, b object) []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool {
		return a[name] != nil && b[name] != nil && same(a[name], b[name])
	})
}

func same(a, b any) bool {
	x, errX := canonical(a)
	y, errY := canonical(b)
	return errX == nil && errY == nil && bytes.Equal(x, y)
}

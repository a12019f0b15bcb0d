package report

import (
	"crypto"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"

	"github.com/go-jose/go-jose/v4"
)

// The `typ` of each signature, so that neither can pass for the other.
const (
	attestationType = "belljar-attestation+json"
	observationType = "belljar-observation+json"
)

// object is JSON whose members are kept as they are, known to this version or not.
type object map[string]jsontext.Value

// observation is the payload that speaks for the run.
type observation struct {
	Version  jsontext.Value `json:"version"`
	Date     jsontext.Value `json:"date"`
	Target   jsontext.Value `json:"target"`
	Sandbox  jsontext.Value `json:"sandbox"`
	Findings []Finding      `json:"findings"`
}

// evidenceMember is what the attestation has beside the report's own members.
const evidenceMember = "behavioralEvidence"

type behavioralEvidence struct {
	ObservationSHA256 string    `json:"observationSha256"`
	StaticScore       int       `json:"staticScore"`
	Findings          []Finding `json:"findings"`
	Delta             int       `json:"delta"`
}

func evidenceFor(r *Report, rating Rating) behavioralEvidence {
	sum := sha256.Sum256([]byte(r.Observation))
	return behavioralEvidence{hex.EncodeToString(sum[:]), rating.Static, behaviour(r), rating.Score - rating.Static}
}

func behaviour(r *Report) (findings []Finding) {
	for _, f := range r.Findings {
		if f.Layer == BehaviourLayer {
			findings = append(findings, f)
		}
	}
	return findings
}

// canonical is RFC 8785 JSON. Bytes that are not UTF-8 become U+FFFD.
func canonical(v any) (jsontext.Value, error) {
	data, err := json.Marshal(v, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return nil, err
	}
	value := jsontext.Value(data)
	err = value.Canonicalize()
	return value, err
}

// Sign fills in r's score, grade and verdict from its findings, and then its two signatures.
func Sign(r *Report, key ed25519.PrivateKey) error {
	rating, err := Rate(r)
	if err != nil {
		return err
	}
	r.Score, r.Grade, r.Verdict = rating.Score, rating.Grade, rating.Verdict
	data, err := canonical(r)
	if err != nil {
		return fmt.Errorf("encoding the report: %w", err)
	}
	var members object
	if err := json.Unmarshal(data, &members); err != nil {
		return err
	}
	run := observation{members["version"], members["date"], members["target"], members["sandbox"], behaviour(r)}
	if r.Observation, err = sign(run, observationType, key); err != nil {
		return err
	}
	delete(members, "sandbox")
	delete(members, "attestation")
	delete(members, "observation")
	if members[evidenceMember], err = canonical(evidenceFor(r, rating)); err != nil {
		return err
	}
	r.Attestation, err = sign(members, attestationType, key)
	return err
}

func sign(payload any, typ string, key ed25519.PrivateKey) (string, error) {
	data, err := canonical(payload)
	if err != nil {
		return "", err
	}
	jwk := publicJWK(key.Public().(ed25519.PublicKey))
	jwk.Key = key
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.EdDSA, Key: jwk},
		new(jose.SignerOptions).WithType(jose.ContentType(typ)))
	if err != nil {
		return "", err
	}
	signed, err := signer.Sign(data)
	if err != nil {
		return "", err
	}
	return signed.CompactSerialize()
}

// publicJWK names a key by its RFC 7638 thumbprint.
func publicJWK(key ed25519.PublicKey) jose.JSONWebKey {
	jwk := jose.JSONWebKey{Key: key, Algorithm: string(jose.EdDSA), Use: "sig"}
	thumbprint, _ := jwk.Thumbprint(crypto.SHA256) // It fails only for other kinds of key.
	jwk.KeyID = base64.RawURLEncoding.EncodeToString(thumbprint)
	return jwk
}

// JWKS returns public keys as a JSON Web Key Set, which is what Verify takes.
func JWKS(keys ...ed25519.PublicKey) ([]byte, error) {
	var set jose.JSONWebKeySet
	for _, key := range keys {
		set.Keys = append(set.Keys, publicJWK(key))
	}
	return json.Marshal(set, jsontext.WithIndent("  "), jsontext.SpaceAfterColon(true))
}

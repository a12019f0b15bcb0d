package cli

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"belljar/internal/server"
	"belljar/internal/signing"
	"belljar/report"
)

// ownKeys returns the JWKS of the key that load gives, and of the retired ones.
func ownKeys(load func(home string) (ed25519.PrivateKey, error)) ([]byte, error) {
	home, err := homeDir()
	if err != nil {
		return nil, err
	}
	key, err := load(home)
	if err != nil {
		return nil, err
	}
	return signing.JWKS(home, key)
}

// noteClusterKeys keeps a node's operator from taking these keys for the cluster's.
func noteClusterKeys() {
	home, err := homeDir()
	if err == nil {
		_, err = os.Stat(filepath.Join(home, "server", server.NodeFolder))
	}
	if err == nil {
		fmt.Fprintln(os.Stderr, "These keys are for `belljar vet` on this machine. A cluster keeps its own: "+
			"any node has them at /.well-known/jwks.json, and POST /v1/keys/rotate rotates them.")
	}
}

func keyCommand() *cobra.Command {
	printing := func(load func(home string) (ed25519.PrivateKey, error)) func(*cobra.Command, []string) error {
		return func(*cobra.Command, []string) error {
			jwks, err := ownKeys(load)
			if err == nil {
				_, err = fmt.Printf("%s\n", jwks)
				noteClusterKeys()
			}
			return err
		}
	}
	command := &cobra.Command{
		Use:     "key",
		Short:   "Print the public half of your signing key, as a JWKS",
		Long:    "Print the public half of your signing key, and then the retired ones. Others pass them to `belljar verify --jwks`.",
		Example: "  belljar key > keys.json\n  belljar verify report.json --jwks keys.json",
		Args:    cobra.NoArgs,
		RunE:    printing(signing.LoadOrCreate),
	}
	command.AddCommand(&cobra.Command{
		Use:   "rotate",
		Short: "Sign with a new key from now on, and print the new JWKS",
		Long: "Replace your signing key, and print the new JWKS. The old key's public half is kept, so old reports\n" +
			"still verify. A running server takes up the new key at once.",
		Example: "  belljar key rotate > keys.json",
		Args:    takes(0, 0),
		RunE:    printing(signing.Rotate),
	})
	return command
}

// trustedKeys are those that --jwks names, or else the user's own.
func trustedKeys(ctx context.Context, flag string) ([]byte, error) {
	if flag == "" {
		jwks, err := ownKeys(signing.Load)
		if errors.Is(err, fs.ErrNotExist) {
			// No key of ours can have signed it. A key that nobody holds gets the same words from Verify.
			nobodys, _, err := ed25519.GenerateKey(nil)
			if err != nil {
				return nil, err
			}
			return report.JWKS(nobodys)
		}
		return jwks, err
	}
	read := readDocument
	if strings.HasPrefix(flag, "https://") || strings.HasPrefix(flag, "http://") {
		read = func(url string) ([]byte, error) { return fetchDocument(ctx, url) }
	}
	jwks, err := read(flag)
	if err != nil {
		return nil, fmt.Errorf("cannot read the keys for --jwks: %w", err)
	}
	return jwks, nil
}

package oci

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/sync/errgroup"

	"belljar/internal/outward"
	"belljar/internal/retry"
)

// patience is how long a registry may stay silent.
const patience = time.Minute

var errSilent = errors.New("nothing came for " + patience.String())

// retries leaves half of our patience for the answer itself.
func retries() retry.Policy {
	policy := retry.Default()
	policy.Patience = patience / 2
	return policy
}

// Remote is an image in a registry.
type Remote struct {
	Image
	// Name is the reference as it was given, without Tag or a digest.
	Name, Tag string

	repository name.Repository
	client     http.Client
}

// Find looks an image up, with the credentials in the user's Docker configuration. It fetches no layer.
// Under a guard it has no credentials, and the registry, its token service and its redirects are all judged.
func Find(ctx context.Context, reference string, guard *outward.Guard) (*Remote, error) {
	ref, err := parseReference(reference)
	if err != nil {
		return nil, err
	}
	r := &Remote{repository: ref.Context()}
	var pinned string
	if r.Name, pinned, _ = strings.Cut(reference, "@"); pinned != "" && !strings.HasPrefix(pinned, "sha256:") {
		return nil, errAlgorithm
	}
	if colon := strings.LastIndexByte(r.Name, ':'); colon > strings.LastIndexByte(r.Name, '/') {
		r.Name, r.Tag = r.Name[:colon], r.Name[colon+1:]
	} else if pinned == "" {
		r.Tag = name.DefaultTag
	}
	ctx, cancel := context.WithTimeoutCause(ctx, 2*patience, errSilent)
	defer cancel()
	auth, base := authn.Anonymous, http.DefaultTransport
	if r.client.CheckRedirect = checkRedirect; guard != nil {
		base, r.client.CheckRedirect = guard.Transport(), checkHop
	} else if auth, err = authn.Resolve(ctx, authn.DefaultKeychain, r.repository); err != nil {
		return nil, fmt.Errorf("cannot read your Docker credentials (%w); mend Docker's config.json, or set DOCKER_CONFIG to an empty folder", err)
	}
	base = retries().Transport(base)
	if err := r.signIn(ctx, auth, base); err != nil {
		return nil, err
	}
	get := func(id string, manifest bool) ([]byte, error) { return r.document(ctx, id, manifest) }
	data, err := get(ref.Identifier(), true)
	if errors.Is(err, errChallenged) {
		if err = r.signIn(ctx, auth, askAt{r.path(ref.Identifier(), true), base}); err == nil {
			data, err = get(ref.Identifier(), true)
		}
	}
	if err == nil {
		err = check(pinned, digest(data))
	}
	if err == nil {
		r.Image, err = resolve(data, get)
	}
	return r, err
}

// signIn learns at the registry's root how to authenticate. The transport renews a token that has expired.
func (r *Remote) signIn(ctx context.Context, auth authn.Authenticator, base http.RoundTripper) (err error) {
	r.client.Transport, err = transport.NewWithContext(ctx, r.repository.Registry, auth, base, []string{r.repository.Scope(transport.PullScope)})
	if err != nil {
		return r.explain(err)
	}
	return nil
}

// askAt sends the request for the root to another path, for a registry that leaves its root open
// and names its token service only when a manifest is asked for.
type askAt struct {
	path string
	next http.RoundTripper
}

func (a askAt) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Path == "/v2/" {
		request = request.Clone(request.Context())
		request.URL.Path = a.path
	}
	return a.next.RoundTrip(request)
}

// document starts again if it is cut off, since a tag may have moved meanwhile.
func (r *Remote) document(ctx context.Context, id string, manifest bool) ([]byte, error) {
	for tries := retries(); ; {
		body, err := r.open(ctx, id, manifest, 0)
		if err != nil {
			return nil, err
		}
		data, err := readDocument(body)
		if _ = body.Close(); !retry.Broken(err) && !errors.Is(err, errSilent) {
			return data, err
		} else if !tries.Again(ctx, 0) {
			return nil, r.explain(err)
		}
	}
}

// parseReference keeps a mistyped path from being sent to a registry.
func parseReference(reference string) (name.Reference, error) {
	if strings.IndexAny(reference, `./~\`) == 0 || slices.Contains([]string{".tar", ".tgz", ".gz", ".zst"}, filepath.Ext(reference)) {
		return nil, errors.New("there is no such file or folder; check the path")
	}
	ref, err := name.ParseReference(reference)
	if err != nil {
		return nil, errors.New("that is neither a file nor an image's name; write it like HOST/NAME:TAG, in lower case, or check the path")
	}
	return ref, nil
}

// checkRedirect keeps a registry from pointing us at an internal address other than its own.
func checkRedirect(request *http.Request, via []*http.Request) error {
	host := request.URL.Hostname()
	addr, err := netip.ParseAddr(host)
	internal := host == "localhost" || err == nil && (!addr.Unmap().IsGlobalUnicast() || addr.Unmap().IsPrivate())
	if internal && host != via[0].URL.Hostname() {
		return errRedirect
	}
	return checkHop(request, via)
}

// checkHop lets only a blob come by plain http from a registry that has TLS: no digest vouches for a tag's manifest.
func checkHop(request *http.Request, via []*http.Request) error {
	request.Header.Del("Referer") // A signed address is a credential.
	first := via[0].URL
	if len(via) >= 10 || first.Scheme == "https" && request.URL.Scheme != "https" && path.Base(path.Dir(first.Path)) != "blobs" {
		return errRedirect
	}
	return nil
}

func (r *Remote) path(id string, manifest bool) string {
	kind := "blobs"
	if manifest {
		kind = "manifests"
	}
	return "/v2/" + r.repository.RepositoryStr() + "/" + kind + "/" + id
}

func (r *Remote) open(ctx context.Context, id string, manifest bool, offset int64) (io.ReadCloser, error) {
	address := url.URL{Scheme: r.repository.Scheme(), Host: r.repository.RegistryStr(), Path: r.path(id, manifest)}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, err
	}
	if manifest {
		request.Header.Set("Accept", string(types.OCIImageIndex+","+types.OCIManifestSchema1+","+types.DockerManifestList+","+types.DockerManifestSchema2))
	}
	retry.AskFrom(request, offset)
	response, err := r.client.Do(request)
	if err != nil {
		return nil, r.explain(err)
	}
	if response.StatusCode != http.StatusOK && response.StatusCode != http.StatusPartialContent {
		defer response.Body.Close()
		return nil, r.refusal(response, manifest)
	}
	if err := retry.SkipTo(response, offset); err != nil {
		_ = response.Body.Close()
		return nil, r.explain(err)
	}
	return response.Body, nil
}

// Download stores the layers in dir, as they come. Unpack checks them.
func (r *Remote) Download(ctx context.Context, dir string) error {
	var total int64
	for _, layer := range r.Layers {
		total += layer.Size
	}
	if total > maxBytes {
		return errTooLarge
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(4)
	for i := range r.Layers {
		layer := &r.Layers[i]
		layer.File = filepath.Join(dir, "layer-"+strconv.Itoa(i))
		group.Go(func() error { return r.download(ctx, *layer) })
	}
	return group.Wait()
}

func (r *Remote) download(ctx context.Context, layer Layer) (err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(patience, func() { cancel(errSilent) })
	defer silence.Stop()
	body, err := retries().Resume(ctx, func(offset int64) (io.ReadCloser, error) { return r.open(ctx, layer.Digest, false, offset) })
	if err != nil {
		return err
	}
	defer body.Close()
	f, err := os.Create(layer.File)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	for left := layer.Size; left > 0; silence.Reset(patience) {
		n, err := io.CopyN(f, body, min(left, 256<<10))
		if left -= n; errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			err = fmt.Errorf("the download of a layer broke off (%w); check your connection and disk, and try again", err)
			if retry.Broken(err) || errors.Is(context.Cause(ctx), errSilent) {
				return outward.Down(err)
			}
			return err
		}
	}
	return nil
}

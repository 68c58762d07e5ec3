package bus

import (
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
)

var errWrongSecret = errors.New("the other node has a different cluster-secret")

// GossipKey derives memberlist's 32-byte key from the cluster secret.
func GossipKey(secret string) []byte { return deriveKey(secret, "slotcast gossip") }

func deriveKey(secret, purpose string) []byte {
	key, err := hkdf.Key(sha256.New, []byte(secret), nil, purpose, sha256.Size)
	if err != nil {
		panic(err) // only for a length that HKDF cannot produce
	}
	return key
}

// newTLSConfig returns the configuration of both ends. Every node derives the
// same key pair from the secret and accepts no other, so names, dates and
// authorities play no part.
func newTLSConfig(secret string) (*tls.Config, error) {
	private := ed25519.NewKeyFromSeed(deriveKey(secret, "slotcast bus"))
	public := private.Public().(ed25519.PublicKey)
	template := new(x509.Certificate)
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		return nil, fmt.Errorf("derive the bus certificate: %w", err)
	}
	return &tls.Config{
		MinVersion:                  tls.VersionTLS13,
		Certificates:                []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: private}},
		ClientAuth:                  tls.RequireAnyClientCert,
		InsecureSkipVerify:          true, //nolint:gosec // VerifyConnection pins the key.
		SessionTicketsDisabled:      true,
		DynamicRecordSizingDisabled: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			if len(state.PeerCertificates) == 0 || !public.Equal(state.PeerCertificates[0].PublicKey) {
				return errWrongSecret
			}
			return nil
		},
	}, nil
}

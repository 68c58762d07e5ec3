// Package certs turns the tls-* settings into the TLS configurations for
// clients and for a replica's link, and reads the files again on CONFIG SET.
package certs

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"

	"github.com/slotcast/slotcast/internal/config"
)

// Source hands out the TLS configurations in force.
type Source struct {
	current atomic.Pointer[configs]
}

// configs has nil for each side that does not use TLS.
type configs struct{ server, client *tls.Config }

// Watch reads the files that the settings name, now and whenever a TLS setting
// is set. A change whose files are wrong is refused, and the old ones stay in use.
func Watch(settings *config.Store) (*Source, error) {
	source := &Source{}
	if err := source.load(settings.Current()); err != nil {
		return nil, err
	}
	settings.OnChange(func(old, next *config.Settings) error {
		if old.TLSRevision == next.TLSRevision {
			return nil
		}
		return source.load(next)
	})
	return source, nil
}

// Server returns the configuration for a new connection to tls-port.
func (s *Source) Server() *tls.Config { return s.current.Load().server }

// Client returns the configuration for a replica's link to host, or nil
// without tls-replication.
func (s *Source) Client(host string) *tls.Config {
	client := s.current.Load().client.Clone()
	if client != nil {
		client.ServerName = host
	}
	return client
}

var clientAuth = map[config.ClientAuth]tls.ClientAuthType{
	config.ClientAuthRequired: tls.RequireAndVerifyClientCert,
	config.ClientAuthOptional: tls.VerifyClientCertIfGiven,
	config.ClientAuthNone:     tls.NoClientCert,
}

func (s *Source) load(settings *config.Settings) error {
	var next configs
	if settings.TLSPort == 0 && !settings.TLSReplication {
		s.current.Store(&next)
		return nil
	}
	authorities, err := readAuthorities(settings)
	if err != nil {
		return err
	}
	own, err := readKeyPair("tls-cert-file and tls-key-file", settings.TLSCertFile, settings.TLSKeyFile)
	if err != nil {
		return err
	}
	least, most := versions(settings.TLSProtocols)
	if settings.TLSPort != 0 {
		next.server = &tls.Config{
			MinVersion: least, MaxVersion: most, Certificates: own,
			ClientAuth: clientAuth[settings.TLSAuthClients], ClientCAs: authorities,
		}
	}
	if settings.TLSClientCertFile != "" {
		own, err = readKeyPair("tls-client-cert-file and tls-client-key-file", settings.TLSClientCertFile, settings.TLSClientKeyFile)
		if err != nil {
			return err
		}
	}
	if settings.TLSReplication {
		next.client = &tls.Config{MinVersion: least, MaxVersion: most, Certificates: own, RootCAs: authorities}
	}
	s.current.Store(&next)
	return nil
}

func versions(protocols []string) (least, most uint16) {
	least, most = tls.VersionTLS12, tls.VersionTLS13
	if len(protocols) > 0 && !slices.Contains(protocols, "TLSv1.2") {
		least = most
	}
	if len(protocols) > 0 && !slices.Contains(protocols, "TLSv1.3") {
		most = least
	}
	return least, most
}

func readKeyPair(settingNames, certFile, keyFile string) ([]tls.Certificate, error) {
	if certFile == "" && keyFile == "" {
		return nil, nil
	}
	pair, err := tls.LoadX509KeyPair(certFile, keyFile)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", settingNames, err)
	}
	return []tls.Certificate{pair}, nil
}

// readAuthorities returns nil if none is named, which means the system's. The
// settings allow that only for verifying a primary, never for clients.
func readAuthorities(settings *config.Settings) (*x509.CertPool, error) {
	if settings.TLSCACertFile == "" && settings.TLSCACertDir == "" {
		return nil, nil
	}
	pool := x509.NewCertPool()
	if file := settings.TLSCACertFile; file != "" {
		if err := addAuthorities(pool, file); err != nil {
			return nil, fmt.Errorf("tls-ca-cert-file: %w", err)
		}
	}
	if dir := settings.TLSCACertDir; dir != "" {
		entries, err := os.ReadDir(dir)
		if err != nil {
			return nil, fmt.Errorf("tls-ca-cert-dir: %w", err)
		}
		found := false
		for _, entry := range entries { // such folders hold other things too
			found = addAuthorities(pool, filepath.Join(dir, entry.Name())) == nil || found
		}
		if !found {
			return nil, fmt.Errorf("tls-ca-cert-dir: %s has no readable PEM certificate", dir)
		}
	}
	return pool, nil
}

func addAuthorities(pool *x509.CertPool, file string) error {
	text, err := os.ReadFile(file)
	if err == nil && !pool.AppendCertsFromPEM(text) {
		return fmt.Errorf("%s holds no PEM certificate", file)
	}
	return err
}

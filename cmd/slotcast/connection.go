package main

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/slotcast/slotcast/internal/console"
	"github.com/slotcast/slotcast/internal/launch"
)

// firstUpPort is where `up` starts its nodes, and so where the other commands look.
const firstUpPort = 7000

var upAddr = launch.Addr(firstUpPort)

// connection holds the flags that say which node to talk to, and how.
type connection struct {
	addr, user, password          string
	tls                           bool
	caCertFile, certFile, keyFile string
}

func (c *connection) flags(defaultAddr string) []cli.Flag {
	const category = "Connection"
	return []cli.Flag{
		&cli.StringFlag{Category: category, Name: "addr", Destination: &c.addr, Value: defaultAddr, EnvVars: []string{"SLOTCAST_ADDR"}, Usage: "`HOST:PORT` of any node"},
		&cli.StringFlag{Category: category, Name: "user", Destination: &c.user, Usage: "log in as the ACL user `NAME`"},
		&cli.StringFlag{Category: category, Name: "password", Destination: &c.password, EnvVars: []string{"SLOTCAST_PASSWORD"}, Usage: "log in with `PASSWORD`"},
		&cli.BoolFlag{Category: category, Name: "tls", Destination: &c.tls, DisableDefaultText: true, Usage: "connect with TLS"},
		&cli.StringFlag{Category: category, Name: "cacert", Destination: &c.caCertFile, Usage: "trust the authority in `FILE`; implies --tls"},
		&cli.StringFlag{Category: category, Name: "cert", Destination: &c.certFile, Usage: "show the certificate in `FILE`; implies --tls"},
		&cli.StringFlag{Category: category, Name: "key", Destination: &c.keyFile, Usage: "the `FILE` with the key of --cert"},
	}
}

func (c *connection) resolve() (console.Target, error) {
	target := console.Target{Addr: c.addr, User: c.user, Password: c.password}
	if _, _, err := net.SplitHostPort(c.addr); err != nil {
		return target, fmt.Errorf("--addr must be HOST:PORT, such as %s, not %q", upAddr, c.addr)
	}
	if c.user != "" && c.password == "" {
		return target, errors.New("--user needs --password")
	}
	if (c.certFile == "") != (c.keyFile == "") {
		return target, errors.New("--cert and --key go together")
	}
	var err error
	if c.tls || c.caCertFile != "" || c.certFile != "" {
		target.TLS, err = c.tlsConfig()
	}
	return target, err
}

func (c *connection) tlsConfig() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if c.caCertFile != "" {
		pem, err := os.ReadFile(c.caCertFile)
		if err != nil {
			return nil, fmt.Errorf("--cacert: %w", err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("--cacert: %s holds no PEM certificate", c.caCertFile)
		}
	}
	if c.certFile != "" {
		certificate, err := tls.LoadX509KeyPair(c.certFile, c.keyFile)
		if err != nil {
			return nil, fmt.Errorf("--cert and --key: %w", err)
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	return config, nil
}

// action makes a command's action from one that needs the resolved target.
func (c *connection) action(run func(*cli.Context, console.Target) error) cli.ActionFunc {
	return func(ctx *cli.Context) error {
		target, err := c.resolve()
		if err != nil {
			return err
		}
		return run(ctx, target)
	}
}

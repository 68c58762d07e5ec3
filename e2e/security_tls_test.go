package e2e

import (
	"crypto/tls"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/slotcast/slotcast/e2e/harness"
	"github.com/slotcast/slotcast/internal/launch"
)

// dialTLS returns nil if the node does not serve such a client.
func dialTLS(t *testing.T, port int, config *tls.Config) *harness.Conn {
	t.Helper()
	socket, err := tls.Dial("tcp", launch.Addr(port), config)
	if err != nil {
		return nil
	}
	// In TLS 1.3 a client learns that its certificate was refused only when it reads.
	conn := harness.Wrap(t, socket)
	_ = conn.TrySend("PING")
	if _, err := conn.TryRead(); err != nil {
		return nil
	}
	return conn
}

func TestTLSClientCertificatesAndVersions(t *testing.T) {
	t.Parallel()
	own, foreign, port := harness.NewCertificate(t), harness.NewCertificate(t), harness.FreePort(t)
	node := harness.StartNode(t, append(own.Args(), "--tls-port", strconv.Itoa(port))...)

	anonymous, impostor, tls12, tls11 := own.ClientConfig(), own.ClientConfig(), own.ClientConfig(), own.ClientConfig()
	anonymous.Certificates = nil
	impostor.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &foreign.Pair, nil }
	tls12.MaxVersion = tls.VersionTLS12
	tls11.MinVersion, tls11.MaxVersion = tls.VersionTLS10, tls.VersionTLS11
	clients := []struct {
		name   string
		config *tls.Config
	}{{"known", own.ClientConfig()}, {"anonymous", anonymous}, {"impostor", impostor}, {"1.2", tls12}, {"1.1", tls11}}

	for _, test := range []struct{ setting, want string }{
		{"timeout 0", "known 1.2"},
		{"tls-auth-clients optional", "known anonymous 1.2"},
		{"tls-auth-clients no", "known anonymous impostor 1.2"},
		{"tls-protocols TLSv1.3", "known anonymous impostor"},
		{"tls-auth-clients yes tls-ca-cert-dir " + filepath.Dir(foreign.File), "known impostor"},
	} {
		node.Dial().Check("CONFIG SET "+test.setting, "+OK")
		var served []string
		for _, client := range clients {
			if dialTLS(t, port, client.config) != nil {
				served = append(served, client.name)
			}
		}
		if got := strings.Join(served, " "); got != test.want {
			t.Errorf("after %s: served %q, want %q", test.setting, got, test.want)
		}
	}

	plain := harness.Dial(t, launch.Addr(port))
	plain.Send("PING")
	if reply, err := plain.TryRead(); err == nil {
		t.Errorf("the TLS port answered plain text with %v", reply)
	}
}

func TestTLSCertificateIsRenewedWithoutARestart(t *testing.T) {
	t.Parallel()
	old, renewed, port := harness.NewCertificate(t), harness.NewCertificate(t), harness.FreePort(t)
	node := harness.StartNode(t, append(old.Args(), "--tls-port", strconv.Itoa(port))...)
	admin, subscriber := node.Dial(), dialTLS(t, port, old.ClientConfig())
	subscriber.Check("SUBSCRIBE a", "[subscribe a :1]")
	replace := func(file, with string) {
		if err := os.Rename(with, file); err != nil {
			t.Fatal(err)
		}
	}

	replace(old.File, renewed.File)
	admin.Check("CONFIG SET requirepass hunter2 tls-cert-file "+old.File, "-ERR CONFIG SET failed...")
	node.Dial().Check("PING", "+PONG")
	if dialTLS(t, port, old.ClientConfig()) == nil {
		t.Error("a certificate that does not match its key displaced the working one")
	}

	replace(old.KeyFile, renewed.KeyFile)
	admin.Check("CONFIG SET tls-cert-file "+old.File, "+OK")
	if dialTLS(t, port, renewed.ClientConfig()) == nil || dialTLS(t, port, old.ClientConfig()) != nil {
		t.Error("new connections do not use the renewed certificate")
	}
	large := strings.Repeat("x", 1<<20)
	admin.Do("PUBLISH", "a", large)
	subscriber.Expect("[message a " + large + "]")
}

func TestWrongTLSFilesStopTheNode(t *testing.T) {
	t.Parallel()
	own := harness.NewCertificate(t)
	args := append(own.Args(), "--tls-port", strconv.Itoa(harness.FreePort(t)))
	expectStartRefused(t, "tls-key-file: open /no/such.pem", append(args, "--tls-key-file", "/no/such.pem")...)
	expectStartRefused(t, "holds no PEM certificate", append(args, "--tls-ca-cert-file", own.KeyFile)...)
}

func TestRedirectsKeepTLSClientsOnTLS(t *testing.T) {
	t.Parallel()
	own, first := harness.NewCertificate(t), harness.FreePorts(t, 2)
	cluster := harness.Start(t, launch.Options{Shards: 2, NodeArgs: func(i int) []string {
		return append(own.Args(), "--tls-port", strconv.Itoa(first+i))
	}})
	const channel, slot = "shard-chat-a", 12115 // on the second node
	dialTLS(t, first, own.ClientConfig()).Check("SPUBLISH "+channel+" hi", fmt.Sprintf("-MOVED %d %s", slot, launch.Addr(first+1)))
	cluster.Nodes[0].Dial().Check("SPUBLISH "+channel+" hi", fmt.Sprintf("-MOVED %d %s", slot, cluster.Nodes[1].Addr()))

	subscriber := cluster.Nodes[1].Dial()
	subscriber.Check("SSUBSCRIBE "+channel, "[ssubscribe...")
	client := redis.NewClusterClient(&redis.ClusterOptions{Addrs: []string{launch.Addr(first)}, TLSConfig: own.ClientConfig()})
	defer client.Close()
	if err := client.SPublish(t.Context(), channel, "hi").Err(); err != nil {
		t.Fatal(err)
	}
	subscriber.Expect("[smessage " + channel + " hi]")
}

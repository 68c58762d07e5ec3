package config

import (
	"errors"
	"math"
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
)

var hostName = regexp.MustCompile(`^\w[\w.-]{0,254}$`)

func checkHost(word string) error {
	// The zone of an IPv6 address can be any text, so it is held to the rule for names.
	ip, err := netip.ParseAddr(word)
	isIP := err == nil && (ip.Zone() == "" || hostName.MatchString(ip.Zone()))
	if !isIP && !hostName.MatchString(word) {
		return errors.New("argument must be an IP address or a host name")
	}
	return nil
}

func host(field *string) value {
	return checkedText(field, "HOST", func(word string) error {
		if word == "" {
			return nil
		}
		return checkHost(word)
	})
}

func bindAddresses(field *[]BindAddress) value {
	return wordList(field, "ADDRESS...", func(word string) ([]BindAddress, error) {
		name, optional := strings.CutPrefix(word, "-")
		if all, ok := map[string]string{"*": "0.0.0.0", "::*": "::"}[name]; ok {
			name = all
		}
		return []BindAddress{{name, optional}}, checkHost(name)
	}, func(a BindAddress) string {
		if a.Optional {
			return "-" + a.Host
		}
		return a.Host
	})
}

// peers takes host[:port][@busport] items, separated by commas or spaces.
func peers(field *[]string) value {
	return wordList(field, "HOST[:PORT],...", func(word string) ([]string, error) {
		items := strings.Fields(strings.ReplaceAll(word, ",", " "))
		for _, item := range items {
			if !isPeer(item) {
				return nil, errors.New("each peer must be HOST, HOST:PORT or HOST:PORT@BUSPORT, with an IPv6 host in brackets")
			}
		}
		return items, nil
	}, func(peer string) string { return peer })
}

func isPeer(item string) bool {
	address, busPort, hasBusPort := strings.Cut(item, "@")
	if _, err := parseInteger(busPort, 1, math.MaxUint16); hasBusPort && err != nil {
		return false
	}
	_, err := ParseHostPort(address)
	return err == nil || checkHost(strings.Trim(address, "[]")) == nil
}

// ParseHostPort reads "host:port", as strictly as a setting does.
func ParseHostPort(address string) (HostPort, error) {
	name, portText, err := net.SplitHostPort(address)
	if err != nil {
		return HostPort{}, errors.New("argument must be HOST:PORT")
	}
	number, err := parseInteger(portText, 1, math.MaxUint16)
	if err != nil {
		return HostPort{}, errors.New("the port must be between 1 and 65535")
	}
	return HostPort{name, number}, checkHost(name)
}

// hostPort takes "host:port", or Redis's "host port" and "no one".
func hostPort(field *HostPort) value {
	return value{
		syntax:  "HOST:PORT",
		several: true,
		parse: func(words []string) (err error) {
			switch address := strings.Join(words, " "); {
			case address == "" || strings.EqualFold(address, "no one"):
				*field = HostPort{}
			case len(words) == 2:
				*field, err = ParseHostPort(net.JoinHostPort(words[0], words[1]))
			default:
				*field, err = ParseHostPort(address)
			}
			return err
		},
		lines: func() [][]string {
			if field.IsZero() {
				return [][]string{nil}
			}
			return [][]string{{field.Host, strconv.Itoa(field.Port)}}
		},
	}
}

// listenAddress takes "host:port", or ":port" for every interface.
func listenAddress(field *string) value {
	return checkedText(field, "HOST:PORT", func(word string) error {
		if word == "" {
			return nil
		}
		_, portText, err := net.SplitHostPort(word)
		if err != nil {
			return errors.New("argument must be HOST:PORT, such as 127.0.0.1:8080")
		}
		_, err = parseInteger(portText, 0, math.MaxUint16)
		return err
	})
}

// IsLoopback reports whether only this machine can reach the address. Of host
// names, only localhost is known to be such.
func (a BindAddress) IsLoopback() bool {
	ip, err := netip.ParseAddr(a.Host)
	return err == nil && ip.IsLoopback() || strings.EqualFold(a.Host, "localhost")
}

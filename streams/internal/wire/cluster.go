package wire

import (
	"context"
	"net"
	"slices"
	"strconv"
)

// fields reads an answer's fields in order. After one that is cut short, all are zero and short is set.
type fields struct {
	rest  []byte
	short bool
}

func (f *fields) take(n int) []byte {
	if f.short || len(f.rest) < n {
		f.short = true
		return make([]byte, n)
	}
	taken := f.rest[:n]
	f.rest = f.rest[n:]
	return taken
}

func (f *fields) uint16() int  { return int(be.Uint16(f.take(2))) }
func (f *fields) uint32() int  { return int(be.Uint32(f.take(4))) }
func (f *fields) text() string { return string(f.take(f.uint16())) }

// advertisedIn reads a node's own address from its answer to opening the vhost.
func advertisedIn(answer []byte) string {
	f, properties := fields{rest: answer}, map[string]string{}
	for n := f.uint32(); n > 0 && !f.short; n-- {
		key := f.text()
		properties[key] = f.text()
	}
	return net.JoinHostPort(properties["advertised_host"], properties["advertised_port"])
}

// Advertised is the address that the node gives as its own.
func (c *Conn) Advertised() string { return c.advertised }

// Direct reports whether the node's advertised address leads from here to the very socket that the
// connection was made to. If not, a proxy or a port-forward is in between, and the names that the
// cluster has for its nodes may mean other machines here.
func (c *Conn) Direct(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	host, port, _ := net.SplitHostPort(c.advertised)
	addresses, _ := net.DefaultResolver.LookupHost(ctx, host) // A name that is unknown here leads nowhere.
	return slices.ContainsFunc(addresses, func(ip string) bool { return net.JoinHostPort(ip, port) == c.raw.RemoteAddr().String() })
}

// Replicas returns the advertised addresses of the running nodes that have the stream, its leader
// among them.
func (c *Conn) Replicas(ctx context.Context, stream string) (addresses []string, err error) {
	err = c.guard(ctx, func() error {
		answer, err := c.exchange(keyMetadata, appendStrings(be.AppendUint32(nil, 1), stream))
		if err != nil {
			return err
		}
		f := fields{rest: answer}
		for n := f.uint32(); n > 0 && !f.short; n-- {
			f.uint16() // The node's number in the rest of the answer.
			host := f.text()
			addresses = append(addresses, net.JoinHostPort(host, strconv.Itoa(f.uint32())))
		}
		if f.short {
			return errMalformed
		}
		return nil
	})
	return addresses, err
}

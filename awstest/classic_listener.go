package awstest

import (
	"cmp"
	"slices"
	"strings"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"
)

type classicListener struct {
	port, instancePort                      int32
	protocol, instanceProtocol, certificate string
}

func (l classicListener) secure() bool { return l.protocol == "SSL" || l.protocol == "HTTPS" }

func (l classicListener) reply() types.ListenerDescription {
	return types.ListenerDescription{Listener: &types.Listener{
		LoadBalancerPort: l.port, Protocol: &l.protocol, InstancePort: &l.instancePort, InstanceProtocol: &l.instanceProtocol,
		SSLCertificateId: optional(l.certificate),
	}}
}

func (a *account) parseClassicListener(in types.Listener) (classicListener, error) {
	// Both ends of a listener must be at the same layer.
	layer := map[string]string{"TCP": "TCP", "SSL": "TCP", "HTTP": "HTTP", "HTTPS": "HTTP"}
	l := classicListener{port: in.LoadBalancerPort, instancePort: val(in.InstancePort), certificate: val(in.SSLCertificateId)}
	l.protocol = strings.ToUpper(val(in.Protocol))
	l.instanceProtocol = strings.ToUpper(valOr(in.InstanceProtocol, layer[l.protocol]))
	switch {
	case layer[l.protocol] == "" || layer[l.instanceProtocol] == "":
		return l, refuse("UnsupportedProtocol", "Protocols must be HTTP, HTTPS, TCP or SSL")
	case layer[l.protocol] != layer[l.instanceProtocol]:
		return l, misconfigured("A %s listener cannot talk %s to instances", l.protocol, l.instanceProtocol)
	case l.secure() != (l.certificate != ""):
		return l, invalid("Secure listeners, and no others, must specify a certificate")
	case l.secure():
		if err := a.checkCertificate(l.certificate); err != nil {
			return l, err
		}
	}
	return l, cmp.Or(checkRange("LoadBalancerPort", l.port, 1, 65535), checkRange("InstancePort", l.instancePort, 1, 65535))
}

func (c *classic) listenerOn(port int32) (int, bool) {
	return slices.BinarySearchFunc(c.listeners, port, func(l classicListener, port int32) int { return cmp.Compare(l.port, port) })
}

func (a *account) addClassicListeners(c *classic, listeners []types.Listener) error {
	if len(listeners) == 0 {
		return invalid("At least one listener must be specified")
	}
	for _, in := range listeners {
		l, err := a.parseClassicListener(in)
		if err != nil {
			return err
		}
		if i, taken := c.listenerOn(l.port); !taken {
			c.listeners = slices.Insert(slices.Clone(c.listeners), i, l)
		} else if c.listeners[i] != l {
			return portTaken()
		}
	}
	return nil
}

func (a *account) createClassicListeners(in *elb.CreateLoadBalancerListenersInput) (*elb.CreateLoadBalancerListenersOutput, error) {
	c, err := a.changeClassic(in.LoadBalancerName)
	if err != nil {
		return nil, err
	}
	return &elb.CreateLoadBalancerListenersOutput{}, a.addClassicListeners(c, in.Listeners)
}

func (a *account) deleteClassicListeners(in *elb.DeleteLoadBalancerListenersInput) (*elb.DeleteLoadBalancerListenersOutput, error) {
	c, err := a.changeClassic(in.LoadBalancerName)
	if err != nil {
		return nil, err
	}
	c.listeners = keep(c.listeners, func(l classicListener) bool { return !slices.Contains(in.LoadBalancerPorts, l.port) })
	return &elb.DeleteLoadBalancerListenersOutput{}, nil
}

func (a *account) setClassicCertificate(in *elb.SetLoadBalancerListenerSSLCertificateInput) (*elb.SetLoadBalancerListenerSSLCertificateOutput, error) {
	c, err := a.changeClassic(in.LoadBalancerName)
	if err != nil {
		return nil, err
	}
	i, found := c.listenerOn(in.LoadBalancerPort)
	if !found {
		return nil, refuse("ListenerNotFound", "There is no listener on port %d", in.LoadBalancerPort)
	}
	l := c.listeners[i]
	if !l.secure() {
		return nil, misconfigured("A certificate cannot be set on a %s listener", l.protocol)
	}
	l.certificate = val(in.SSLCertificateId)
	c.listeners = replaced(c.listeners, i, l)
	return &elb.SetLoadBalancerListenerSSLCertificateOutput{}, a.checkCertificate(l.certificate)
}

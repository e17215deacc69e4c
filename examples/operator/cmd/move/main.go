// Move hands a cluster and its machines from one API server to another. If it
// is interrupted, run it again.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/awsinfra/awsinfra/examples/operator/api/v1alpha1"
	"github.com/awsinfra/awsinfra/examples/operator/move"
)

func main() {
	log.SetLogger(logr.Discard())
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "move:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	var key client.ObjectKey
	flags := flag.NewFlagSet("move", flag.ExitOnError)
	fromPath := flags.String("from", "", "kubeconfig `file` of the source")
	toPath := flags.String("to", "", "kubeconfig `file` of the target")
	flags.StringVar(&key.Name, "cluster", "", "`name` of the cluster")
	flags.StringVar(&key.Namespace, "namespace", "default", "`name` of the cluster's namespace, which the target must have too")
	timeout := flags.Duration("timeout", 5*time.Minute, "when to give up")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if *fromPath == "" || *toPath == "" || key.Name == "" || flags.NArg() > 0 {
		return errors.New("usage: move --from FILE --to FILE --cluster NAME [--namespace NAME]")
	}
	from, err := connect(*fromPath)
	if err != nil {
		return fmt.Errorf("--from: %w", err)
	}
	to, err := connect(*toPath)
	if err != nil {
		return fmt.Errorf("--to: %w", err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), *timeout)
	defer cancel()
	if err := move.Cluster(ctx, from, to, key); err != nil {
		return err
	}
	fmt.Printf("cluster %s is on the target\n", key)
	return nil
}

func connect(kubeconfig string) (client.Client, error) {
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return nil, err
	}
	config.QPS = -1 // The API server paces its clients.
	scheme, err := v1alpha1.NewScheme()
	if err != nil {
		return nil, err
	}
	return client.New(config, client.Options{Scheme: scheme})
}

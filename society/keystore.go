package society

import "github.com/rove-agents/rove/internal/names"

// KeyStore names the PEM files with which a node proves itself. A path that is not
// absolute starts at the society file's folder.
type KeyStore struct {
	Name string
	Cert string // the certificate, and then any intermediates
	Key  string
}

// TrustStore names PEM files of certificates that a node trusts. Its paths are as a [KeyStore]'s.
type TrustStore struct {
	Name  string
	Certs []string
}

var storeName = attribute{
	key: "name", form: nameForm(names.CheckNode, names.MaxNode), literal: true, required: "main", fixed: true,
	help: "What the node's links and aspects call it.",
}

var keyStoreType = &objectType{
	id: TypeKeyStore, name: "key store", key: "keystores", namedBy: "name",
	help: "Certificates of the node's own, to use in place of the secret.",
	attributes: []attribute{
		storeName,
		{key: "cert", form: pathForm, required: "node.crt", help: "A PEM file with the certificate, and then any intermediates."},
		{key: "key", form: pathForm, required: "node.key", help: "A PEM file with its private key, not encrypted."},
	},
}

var trustStoreType = &objectType{
	id: TypeTrustStore, name: "trust store", key: "truststores", namedBy: "name",
	help: "Certificates to trust, in place of those that the secret makes.",
	attributes: []attribute{
		storeName,
		{key: "certs", form: pathsForm, required: "ca.crt", help: "A PEM file of authorities or of peers' certificates, or a list of such files."},
	},
}

var (
	keyStoreReference   = attribute{key: "keystore", form: textForm, refers: keyStoreType, help: "What the node proves itself with, if the type takes one. By default the secret."}
	trustStoreReference = attribute{key: "truststore", form: textForm, refers: trustStoreType, help: "Whom it trusts, if the type takes one. By default those who have the secret."}
)

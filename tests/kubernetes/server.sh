#!/bin/sh
# Runs etcd and kube-apiserver on loopback until standard input ends: server.sh PORT
# Once they are ready, it prints a scratch folder that holds `kubeconfig`, `kubectl` and their `pids`.
set -eu
port=$1
bin=${RUNBOOK_KUBERNETES:-${XDG_CACHE_HOME:-$HOME/.cache}/runbook-tests/kubernetes}/bin
[ -x "$bin/kube-apiserver" ] || { echo "there is no $bin/kube-apiserver; run scripts/install-kubernetes" >&2; exit 1; }

folder=$(mktemp -d)
servers=
trap 'kill -KILL $servers 2>/dev/null; wait; rm -rf "$folder"' EXIT
trap exit INT TERM HUP PIPE
cd "$folder"
ln -s "$bin/kubectl" kubectl

certificate() {
    name=$1 subject=$2
    shift 2
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj "$subject" \
        -keyout "$name.key" -out "$name.crt" -addext basicConstraints=critical,CA:FALSE "$@" 2>/dev/null
}
certificate server /CN=server -addext subjectAltName=IP:127.0.0.1
certificate admin /O=system:masters/CN=admin
echo 'test-token,robot,1,system:masters' >tokens.csv
cat >kubeconfig <<END
apiVersion: v1
kind: Config
current-context: admin
contexts: [{name: admin, context: {cluster: test, user: admin}}]
clusters:
  - name: test
    cluster: {server: "https://127.0.0.1:$port", certificate-authority-data: $(base64 -w0 server.crt)}
users:
  - name: admin
    user: {client-certificate-data: $(base64 -w0 admin.crt), client-key-data: $(base64 -w0 admin.key)}
END

"$bin/etcd" --data-dir etcd --unsafe-no-fsync --election-timeout 100 --heartbeat-interval 20 \
    --listen-client-urls unix://client:0 --advertise-client-urls unix://client:0 \
    --listen-peer-urls unix://peer:0 >log 2>&1 &
servers=$!
"$bin/kube-apiserver" --etcd-servers "unix://$folder/client:0" --bind-address 127.0.0.1 --secure-port "$port" \
    --advertise-address 127.0.0.1 --endpoint-reconciler-type none --service-cluster-ip-range 10.96.0.0/16 \
    --tls-cert-file server.crt --tls-private-key-file server.key --client-ca-file admin.crt \
    --token-auth-file tokens.csv --authorization-mode RBAC --service-account-issuer test \
    --service-account-key-file server.crt --service-account-signing-key-file server.key >>log 2>&1 &
servers="$servers $!"

echo "$servers" >pids
tries=0
until ./kubectl --kubeconfig kubeconfig get --raw /readyz >/dev/null 2>&1; do
    tries=$((tries + 1))
    if [ $tries -gt 200 ] || ! kill -0 $servers 2>/dev/null; then
        tail -n 20 log >&2
        exit 1
    fi
    sleep 0.4
done
echo "$folder"
cat >/dev/null

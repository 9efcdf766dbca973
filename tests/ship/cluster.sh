# shellcheck shell=sh
# A one-node Kubernetes cluster, for a root shell in network, mount and process namespaces of its own.

# The node's address on the pods' network.
NODE=10.88.0.1
export KUBECONFIG="$WORK/kubeconfig" CONTAINERD_ADDRESS=/run/containerd/containerd.sock

daemon() {
    "$@" >"$WORK/$1.log" 2>&1 &
}

# The kubelet and containerd write to fixed folders, and would tune the machine's kernel. They get
# empty folders, and copies of those settings.
wall_off() {
    for folder in /run /var/lib /var/log; do mount -t tmpfs tmpfs $folder; done
    for setting in vm/overcommit_memory vm/panic_on_oom kernel/panic kernel/panic_on_oops \
        kernel/keys/root_maxkeys kernel/keys/root_maxbytes; do
        copy=/run/$(basename $setting)
        cat /proc/sys/$setting >"$copy"
        mount --bind "$copy" /proc/sys/$setting
    done
    ip link set lo up
    ip link add pods type bridge
    ip address add $NODE/24 dev pods
    ip link set pods up
}

start_control_plane() {
    token=$(openssl rand -hex 16)
    echo "$token,admin,admin,system:masters" >"$WORK/tokens"
    openssl genrsa -out "$WORK/accounts.key" 2048
    daemon etcd --data-dir /var/lib/etcd
    daemon kube-apiserver --etcd-servers http://127.0.0.1:2379 --cert-dir /run/apiserver \
        --bind-address 127.0.0.1 --advertise-address $NODE --service-cluster-ip-range 10.89.0.0/24 \
        --token-auth-file "$WORK/tokens" --service-account-issuer test \
        --service-account-key-file "$WORK/accounts.key" \
        --service-account-signing-key-file "$WORK/accounts.key" \
        --kubelet-preferred-address-types InternalIP
    kubectl config set-cluster test --server https://127.0.0.1:6443 --insecure-skip-tls-verify
    kubectl config set-credentials admin --token "$token"
    kubectl config set-context test --cluster test --user admin
    kubectl config use-context test
    await kubectl get --raw /readyz
    set -- --kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0
    daemon kube-scheduler "$@"
    daemon kube-controller-manager "$@" --flex-volume-plugin-dir /var/lib/volume-plugins
}

# start_node ARCHIVE PAUSE_IMAGE
start_node() {
    mkdir "$WORK/cni"
    cat >"$WORK/cni/pods.conf" <<END
{"cniVersion": "0.4.0", "name": "pods", "type": "bridge", "bridge": "pods",
 "ipam": {"type": "host-local", "subnet": "$(echo $NODE | sed 's/1$/0/')/24"}}
END
    cat >"$WORK/containerd.toml" <<END
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "$2"
disable_apparmor = true
restrict_oom_score_adj = true
cni = {bin_dir = "/usr/lib/cni", conf_dir = "$WORK/cni"}
END
    cat >"$WORK/kubelet.yaml" <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix://$CONTAINERD_ADDRESS
address: $NODE
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
volumePluginDir: /var/lib/volume-plugins
failSwapOn: false
makeIPTablesUtilChains: false
cgroupsPerQOS: false
enforceNodeAllocatable: []
END
    daemon containerd --config "$WORK/containerd.toml"
    await ctr --namespace k8s.io images import "$1"
    daemon kubelet --config "$WORK/kubelet.yaml" --kubeconfig "$KUBECONFIG" \
        --hostname-override node --node-ip $NODE
    await kubectl wait --for condition=Ready node/node --timeout 0
    await kubectl get serviceaccount default
}

requires_ansible: ">=2.18"
plugin_routing:
  modules:
    former: {redirect: acme.tools.greet}
action_groups:
  inner: [greet]
  outer: [{metadata: {extend_group: inner}}]

plugin: acme.racks.racks
count: 2
keyed_groups: [{key: slot | string, prefix: slot}]

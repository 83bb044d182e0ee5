namespace: acme
name: tools
version: 1.0.0
readme: README.md
authors: []

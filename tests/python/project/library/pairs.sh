#!/bin/sh
. "$1"
echo "{\"text\": \"$text\", \"check\": \"$_ansible_check_mode\"}"

# Checks the cached helper and starts it, asking for an upload when there is no sound copy.
#
# This is sent as one line in single quotes, which csh and fish must also pass on unchanged. So every line ends in
# its own separator, and none holds a single quote, a backslash or an exclamation mark.
rb_start=$PWD;

# Sets the name and the hashes of the helper for a platform, as `uname -sm` prints it.
rb_choose() {
  rb_platform=$1;
  case $1 in
    @CHOICES@
    *) false ;;
  esac;
};

# The same without a process. Linux names its architecture since 6.1, and only x86_64 has the other file.
rb_guess() {
  rb_line=;
  if [ -r /proc/sys/kernel/arch ]; then
    read -r rb_line </proc/sys/kernel/arch;
  elif [ -e /proc/sys/abi/vsyscall32 ]; then
    rb_line=x86_64;
  fi;
  rb_choose "Linux $rb_line";
};

# Working inside the directory means that nobody can swap it between the check and the start.
rb_enter() {
  [ -h "$1" ] && return 1;
  cd "$1" 2>/dev/null && [ -O . ];
};

# b2sum is several times as fast as sha256sum, but BusyBox lacks it.
rb_sound() {
  [ -f "$1" ] && [ -O "$1" ] && [ -x "$1" ] || return;
  case $(export LC_ALL=C; ls -ldn . "$1" || exit; command -v b2sum >/dev/null && exec b2sum "$1"; exec sha256sum "$1") in
    drwx--[-S]---*-rwx------*$rb_blake2* | drwx--[-S]---*-rwx------*$rb_sha256*) ;;
    *) false ;;
  esac;
};

rb_cached() {
  rb_enter "$1" && rb_sound $rb_name && exec $rb_name "$rb_start";
};

rb_slices() {
  while read -r rb_length rb_rest && head -c "$rb_length" && [ "$rb_rest" = more ]; do echo @MARK@more >&3; done;
};

# What a full disk refuses is passed over in bulk. Otherwise the next attempt would skip it a byte at a time.
rb_receive() {
  command -v gzip >/dev/null && echo "@MARK@upload-gzip $rb_platform" || echo "@MARK@upload $rb_platform";
  until [ "$rb_line" = @MARK@content ]; do read -r rb_line || return; done;
  read -r rb_line;
  { rb_slices | { if [ "$rb_line" = gzip ]; then gzip -dc; else cat; fi >"$1" || cat >/dev/null; }; } 3>&1;
};

# Each upload has a name of its own until it is whole, so two runs can upload at once. No sound helper of this build
# is removed or replaced, because over NFS that would crash it on another host.
rb_install() {
  if mkdir -m 700 "$1" 2>/dev/null; then
    rb_enter "$1";
  else
    rb_enter "$1" && chmod 700 . && {
      find . -name "helper-new.*" -mmin +60 -exec rm -f "{}" + -o @SPARED@ -name "helper-*" -mtime +30 -exec rm -f "{}" + || true;
    };
  fi || return;
  rb_new=$(mktemp ./helper-new.XXXXXX 2>/dev/null) || return;
  trap "rm -f $rb_new; exit 1" HUP PIPE TERM;
  chmod 700 $rb_new && [ -x $rb_new ] && rb_receive $rb_new && rb_sound $rb_new &&
    { ln $rb_new $rb_name 2>/dev/null || rb_sound $rb_name || mv -f $rb_new $rb_name; } && rm -f $rb_new &&
    exec $rb_name "$rb_start";
  rm -f $rb_new;
};

rb_shared() {
  for rb_place in /var/tmp /tmp /dev/shm; do $1 $rb_place/.runbook-$rb_user; done;
};

rb_look() {
  [ -O "$HOME" ] && rb_cached "$HOME/.runbook";
  rb_user=$(id -u);
  rb_shared rb_cached;
};

rb_guess && rb_look;
rb_guessed=$rb_platform;
rb_choose "$(uname -sm)" || { echo "@MARK@foreign $rb_platform"; exit 1; };
[ "$rb_platform" = "$rb_guessed" ] || rb_look;
[ -O "$HOME" ] && rb_install "$HOME/.runbook";
rb_shared rb_install;
echo @MARK@nowhere;
exit 1

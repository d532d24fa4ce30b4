# Sourced by the other scripts, which set $root: installs what is missing, and only that.

venv=$root/.venv
# uv otherwise trusts only its own certificates, and fails behind a company's proxy.
export UV_SYSTEM_CERTS="${UV_SYSTEM_CERTS:-1}"

fail() {
    echo "turnlog: $*" >&2
    exit 1
}

has() {
    (PATH=$PATH:/usr/sbin && command -v "$1") >/dev/null
}

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

apt_packages='' brew_packages=''

# want APT_PACKAGES BREW_PACKAGES
want() {
    apt_packages="$apt_packages $1" brew_packages="$brew_packages $2"
}

# shellcheck disable=SC2086
install_wanted() {
    [ -n "$apt_packages" ] || return 0
    if has apt-get; then
        [ "$(id -u)" = 0 ] || has sudo || fail "as root, run: apt-get update && apt-get install$apt_packages"
        echo "Installing$apt_packages with apt." >&2
        as_root apt-get update -qq || true # One broken source need not stop the install.
        as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $apt_packages ||
            fail "apt could not install$apt_packages. Install them, and run this again."
    elif has brew; then
        brew install $brew_packages
    else
        fail "neither apt nor Homebrew is here. Install these, and run this again:$apt_packages"
    fi
    apt_packages='' brew_packages=''
}

find_uv() {
    uv=uv
    uv --version >/dev/null 2>&1 && return
    if has brew; then
        brew install uv
        return
    fi
    uv_home=${XDG_CACHE_HOME:-$HOME/.cache}/turnlog/uv
    uv=$uv_home/bin/uv
    [ -x "$uv" ] && return
    python3 -c 'import ensurepip' 2>/dev/null || want "python3-venv ca-certificates" python
    install_wanted
    echo "Installing uv in $uv_home." >&2
    python3 -m venv --clear "$uv_home"
    "$uv_home/bin/pip" install --quiet --disable-pip-version-check uv
}

# install_python_packages [dev]: also the test tools, if asked. It removes nothing.
install_python_packages() {
    stamp=$venv/installed-${1:-product}
    wanted="$root $(cat "$root/pyproject.toml" "$root/constraints.txt" | cksum)"
    [ -x "$venv/bin/python" ] && [ "$(cat "$stamp" 2>/dev/null)" = "$wanted" ] && return
    find_uv
    echo "Installing Python packages in $venv." >&2
    [ -x "$venv/bin/python" ] || "$uv" venv --quiet --clear --directory "$root" "$venv"
    "$uv" pip install --quiet --directory "$root" --python "$venv" -c constraints.txt -e . ${1:+--group "$1"}
    echo "$wanted" >"$stamp"
}

want_servers() {
    finder='from turnlog_cli.dev.servers.programs import *'
    "$venv/bin/python" -c "$finder; postgres_folder(None)" 2>/dev/null || want postgresql postgresql@17
    "$venv/bin/python" -c "$finder; nats_program()" 2>/dev/null || want nats-server nats-server
}

has_compose() {
    # Version 1, which cannot read our file, calls itself docker-compose.
    (PATH=$venv/bin:$PATH && docker compose version || docker-compose version) 2>/dev/null | grep -q '^Docker Compose'
}

apt_has_compose() {
    offered=$(LC_ALL=C apt-cache policy docker-compose 2>/dev/null | sed -n 's/^ *Candidate: \([0-9]\)/\1/p')
    [ -n "$offered" ] && dpkg --compare-versions "$offered" ge 2.24
}

# Only the program that reads Compose files, with no engine. Debian has a recent one from version 13.
install_compose() {
    if has_compose; then
        return
    elif apt_has_compose || { has brew && ! has apt-get; }; then
        want docker-compose docker-compose
        install_wanted
    elif has micromamba; then
        echo "Installing Docker Compose in $venv." >&2
        micromamba create --yes --quiet --prefix "$venv/compose" --override-channels --channel conda-forge docker-compose
        ln -sf "$venv/compose/bin/docker-compose" "$venv/bin/docker-compose"
    else
        echo "Docker Compose 2.24 or later is not installed, so the tests of the Compose files are skipped." >&2
    fi
}

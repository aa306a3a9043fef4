#!/usr/bin/env bash
# Makes a .deb of the tree that `make deb` has installed in WORK/debian/tenure.
# Usage: package.sh WORK VERSION OUTPUT_FOLDER
set -euo pipefail
umask 022

here=$(realpath "$(dirname "$0")")
version=$2
output=$(realpath "$3")
cd "$1"
root=debian/tenure

programs=("$root"/usr/bin/{tenured,tenure-worker,vmctl})
strip --strip-debug "${programs[@]}" $root/usr/lib/libtenure.a
gzip -9n $root/usr/share/man/*/*
# Where Debian 12 looks for these.
mkdir $root/lib
mv $root/usr/lib/systemd $root/lib/
mv $root/usr/share/zsh/site-functions $root/usr/share/zsh/vendor-completions

install -D -t $root/DEBIAN "$here"/{postinst,prerm,postrm}
echo /etc/tenure/tenure.yaml > $root/DEBIAN/conffiles
(cd $root && find lib usr -type f -exec md5sum {} + > DEBIAN/md5sums)

cp "$here/control" debian/
cat > debian/changelog << END
tenure ($version) stable; urgency=medium

  * See CHANGELOG.md.

 -- $(sed -n 's/^Maintainer: //p' debian/control)  $(date -R)
END
# dpkg-shlibdeps cannot see the libraries that are loaded on first use, so it is also given a program that links them.
mapfile -t libraries < <(strings "${programs[@]}" | sed -nE 's/^lib[[:alnum:]_+-]+\.so\.[0-9]+$/-l:&/p' | sort -u)
echo 'int main(void) { return 0; }' | cc -x c - -o $root/links-all -Wl,--no-as-needed "${libraries[@]}"
dpkg-shlibdeps --warnings=0 "${programs[@]}" $root/links-all
rm $root/links-all
dpkg-gencontrol -P$root
dpkg-deb --root-owner-group --build $root "$output"

# The Pi image, what a release holds, and the printable frame.
# Each stage is a file in build/, made again only when its inputs change.

IMAGE := build/image
IMAGE_PACKAGES := mmdebstrap fakeroot cpio qemu-system-arm qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross \
	dosfstools mtools fdisk e2fsprogs xz-utils openssh-client python3-venv device-tree-compiler
XZ_LEVEL ?= 6
# The folder that the image will be downloaded from, for Imager's list.
IMAGE_URL ?=
# The last release, which the installer must upgrade.
RELEASED := cffe5b6
# Debian keeps the file system tools out of an ordinary user's PATH.
SBIN := PATH="$$PATH:/usr/sbin:/sbin"

.PHONY: image image-test upgrade-test wheel frame image-packages $(IMAGE)/os_list.json
image: $(IMAGE)/tetraloc.img.xz.sha256 $(IMAGE)/os_list.json

image-test: $(IMAGE)/tetraloc.img $(READY)
	$(SBIN) PYTHONPATH=tests .venv/bin/python hardware/image/proof/prove.py $< $(IMAGE)/proof

upgrade-test: $(DEVELOPING)
	@hardware/need-packages.sh $(ALSA_PACKAGES) python3-venv mosquitto iproute2 git
	$$([ "$$(id -u)" = 0 ] || echo sudo) hardware/upgrade/run.sh .venv/bin/python build/upgrade $(RELEASED)

wheel: $(READY)
	rm -rf build/wheel
	.venv/bin/pip wheel --quiet --no-deps --wheel-dir build/wheel .

image-packages:
	@hardware/need-packages.sh $(IMAGE_PACKAGES)
	@mkdir -p $(IMAGE)

$(IMAGE)/base.tar: $(addprefix hardware/image/,packages.txt debian.sh build-base.sh use-backports.sh \
		configure-packages.sh) | image-packages
	hardware/image/build-base.sh $@

$(IMAGE)/tools.done: $(addprefix hardware/image/,debian.sh build-tools.sh) | image-packages
	hardware/image/build-tools.sh $(basename $@) && touch $@

$(IMAGE)/libraries.done: $(IMAGE)/tools.done pyproject.toml $(addprefix hardware/image/,build-libraries.sh compile-python.sh)
	hardware/image/build-libraries.sh $(IMAGE)/tools $(basename $@) && touch $@

$(IMAGE)/tetraloc.img: $(IMAGE)/base.tar $(IMAGE)/libraries.done hardware/image/assemble.sh \
		$(shell find edge hardware/system hardware/image/files -type f -not -name '*.pyc')
	$(SBIN) fakeroot hardware/image/assemble.sh $(IMAGE)

$(IMAGE)/tetraloc.img.xz.sha256: $(IMAGE)/tetraloc.img
	xz --keep --force --threads=0 -$(XZ_LEVEL) $<
	cd $(IMAGE) && sha256sum tetraloc.img.xz >$(notdir $@)

$(IMAGE)/os_list.json: $(IMAGE)/tetraloc.img.xz.sha256
	python3 hardware/image/manifest.py $(IMAGE)/tetraloc.img $(IMAGE_URL) >$@

# FRAME passes parameters, as in: make frame FRAME='-D diameter=14'
frame:
	@hardware/need-packages.sh openscad
	@mkdir -p build
	openscad $(FRAME) -o build/frame.stl hardware/array/frame.scad

docs/images/frame.png: hardware/array/frame.scad hardware/array/picture.scad
	@hardware/need-packages.sh openscad xvfb xauth libgl1-mesa-dri
	xvfb-run -a openscad --projection=ortho --colorscheme=Tomorrow --imgsize=1000,1200 -o $@ hardware/array/picture.scad

/* An ALSA capture plugin whose hardware is a Unix socket, so that tests can pace it, unplug it and overrun it.
 * The other end is card.py. Its offer is a file of four numbers: errno, rate, format and channels.
 * Its mixer has a USB card's controls, and keeps their values in a file of longs. */
#include <alsa/asoundlib.h>
#include <alsa/control_external.h>
#include <alsa/pcm_external.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/un.h>

static int frame_bytes(snd_pcm_ioplug_t *io) { return io->channels * snd_pcm_format_physical_width(io->format) / 8; }

static int start(snd_pcm_ioplug_t *io)
{
	char lost[4096];
	while (recv(io->poll_fd, lost, sizeof lost, MSG_DONTWAIT) > 0)
		;
	return send(io->poll_fd, "!", 1, MSG_NOSIGNAL) < 0 ? -ENODEV : 0;
}

static int stop(snd_pcm_ioplug_t *io) { return 0; }

static snd_pcm_sframes_t pointer(snd_pcm_ioplug_t *io)
{
	char next;
	int bytes;
	if (io->state != SND_PCM_STATE_RUNNING)
		return io->hw_ptr;
	if (recv(io->poll_fd, &next, 1, MSG_PEEK | MSG_DONTWAIT) == 0)
		return io->appl_ptr + 1; /* unplugged: let `transfer` say so */
	ioctl(io->poll_fd, FIONREAD, &bytes);
	snd_pcm_uframes_t frames = bytes / frame_bytes(io);
	return frames > io->buffer_size ? -EPIPE : (snd_pcm_sframes_t)(io->appl_ptr + frames);
}

static snd_pcm_sframes_t transfer(snd_pcm_ioplug_t *io, const snd_pcm_channel_area_t *areas, snd_pcm_uframes_t offset,
				  snd_pcm_uframes_t frames)
{
	ssize_t bytes = frames * frame_bytes(io);
	char *into = (char *)areas->addr + offset * frame_bytes(io);
	return recv(io->poll_fd, into, bytes, MSG_WAITALL) == bytes ? (snd_pcm_sframes_t)frames : -ENODEV;
}

static int unplug(snd_pcm_ioplug_t *io)
{
	close(io->poll_fd);
	fclose(io->private_data);
	free(io);
	return 0;
}

static const snd_pcm_ioplug_callback_t callbacks = {
	.start = start, .stop = stop, .pointer = pointer, .transfer = transfer, .close = unplug};

static const char *setting(snd_config_t *conf, const char *key)
{
	const char *value;
	snd_config_search(conf, key, &conf);
	snd_config_get_string(conf, &value);
	return value;
}

SND_PCM_PLUGIN_DEFINE_FUNC(socket_card)
{
	struct sockaddr_un address = {AF_UNIX};
	struct { unsigned error, rate, format, channels; } offer = {ENODEV};
	const unsigned access = SND_PCM_ACCESS_RW_INTERLEAVED;
	FILE *file = fopen(setting(conf, "offer"), "re");
	fscanf(file, "%u %u %u %u", &offer.error, &offer.rate, &offer.format, &offer.channels);
	fclose(file);
	if (offer.error)
		return -offer.error;
	FILE *lock = fopen(setting(conf, "lock"), "we");
	if (flock(fileno(lock), LOCK_EX | LOCK_NB)) {
		fclose(lock);
		return -EBUSY;
	}
	strcpy(address.sun_path + 1, setting(conf, "socket"));
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	connect(fd, (struct sockaddr *)&address, sizeof address.sun_family + 1 + strlen(address.sun_path + 1));
	snd_pcm_ioplug_t *io = calloc(1, sizeof *io);
	io->version = SND_PCM_IOPLUG_VERSION;
	io->name = "socket card";
	io->flags = SND_PCM_IOPLUG_FLAG_BOUNDARY_WA;
	io->private_data = lock;
	io->poll_fd = fd;
	io->poll_events = POLLIN;
	io->callback = &callbacks;
	snd_pcm_ioplug_create(io, name, stream, mode);
	snd_pcm_ioplug_set_param_list(io, SND_PCM_IOPLUG_HW_ACCESS, 1, &access);
	snd_pcm_ioplug_set_param_list(io, SND_PCM_IOPLUG_HW_RATE, 1, &offer.rate);
	snd_pcm_ioplug_set_param_list(io, SND_PCM_IOPLUG_HW_FORMAT, 1, &offer.format);
	snd_pcm_ioplug_set_param_list(io, SND_PCM_IOPLUG_HW_CHANNELS, 1, &offer.channels);
	snd_pcm_ioplug_set_param_minmax(io, SND_PCM_IOPLUG_HW_PERIODS, 2, 1024);
	snd_pcm_ioplug_set_param_minmax(io, SND_PCM_IOPLUG_HW_PERIOD_BYTES, 64, 1 << 20);
	*pcmp = io->pcm;
	return 0;
}

SND_PCM_PLUGIN_SYMBOL(socket_card);

#define CHANNELS 8
static const struct { const char *name; int index, type, count; } controls[] = {
	{"Headset Capture Switch", 0, SND_CTL_ELEM_TYPE_BOOLEAN, CHANNELS},
	{"Headset Capture Volume", 0, SND_CTL_ELEM_TYPE_INTEGER, CHANNELS},
	{"Headset Capture Switch", 1, SND_CTL_ELEM_TYPE_BOOLEAN, 1},
	{"PCM Playback Volume", 0, SND_CTL_ELEM_TYPE_INTEGER, 1},
};

static int elem_count(snd_ctl_ext_t *ext) { return sizeof controls / sizeof *controls; }

static int elem_list(snd_ctl_ext_t *ext, unsigned key, snd_ctl_elem_id_t *id)
{
	snd_ctl_elem_id_set_interface(id, SND_CTL_ELEM_IFACE_MIXER);
	snd_ctl_elem_id_set_name(id, controls[key].name);
	snd_ctl_elem_id_set_index(id, controls[key].index);
	return 0;
}

static snd_ctl_ext_key_t find_elem(snd_ctl_ext_t *ext, const snd_ctl_elem_id_t *id)
{
	return snd_ctl_elem_id_get_numid(id) - 1;
}

static int get_attribute(snd_ctl_ext_t *ext, snd_ctl_ext_key_t key, int *type, unsigned *access, unsigned *count)
{
	*type = controls[key].type, *access = SND_CTL_EXT_ACCESS_READWRITE, *count = controls[key].count;
	return 0;
}

static int get_integer_info(snd_ctl_ext_t *ext, snd_ctl_ext_key_t key, long *lowest, long *highest, long *step)
{
	*lowest = 0, *highest = 60, *step = 1;
	return 0;
}

static int read_integer(snd_ctl_ext_t *ext, snd_ctl_ext_key_t key, long *values)
{
	return pread(ext->poll_fd, values, controls[key].count * sizeof *values, key * CHANNELS * sizeof *values) < 0;
}

static int write_integer(snd_ctl_ext_t *ext, snd_ctl_ext_key_t key, long *values)
{
	return pwrite(ext->poll_fd, values, controls[key].count * sizeof *values, key * CHANNELS * sizeof *values) > 0;
}

static int read_event(snd_ctl_ext_t *ext, snd_ctl_elem_id_t *id, unsigned *mask) { return -EAGAIN; }

static void close_mixer(snd_ctl_ext_t *ext)
{
	close(ext->poll_fd);
	free(ext);
}

static const snd_ctl_ext_callback_t mixer_callbacks = {
	.elem_count = elem_count, .elem_list = elem_list, .find_elem = find_elem, .get_attribute = get_attribute,
	.get_integer_info = get_integer_info, .read_integer = read_integer, .write_integer = write_integer,
	.read_event = read_event, .close = close_mixer};

SND_CTL_PLUGIN_DEFINE_FUNC(socket_card)
{
	snd_ctl_ext_t *ext = calloc(1, sizeof *ext);
	ext->version = SND_CTL_EXT_VERSION;
	ext->poll_fd = open(setting(conf, "mixer"), O_RDWR | O_CLOEXEC);
	ext->callback = &mixer_callbacks;
	snd_ctl_ext_create(ext, name, mode);
	*handlep = ext->handle;
	return 0;
}

SND_CTL_PLUGIN_SYMBOL(socket_card);

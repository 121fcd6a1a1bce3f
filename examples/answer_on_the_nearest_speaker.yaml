# Says a message on the speaker nearest to whoever spoke last. Paste it into Home Assistant's YAML editor for a script,
# put in your node's name, your speakers and your text-to-speech entity, and call it with a `message`.
alias: Answer on the nearest speaker
mode: queued
fields:
  message:
    required: true
    selector:
      text:
variables:
  # Each with its [x, y] in the node's axes. The first answers while nobody's place is known, as after a mute.
  speakers:
    media_player.sofa: [0.5, 3.5]
    media_player.kitchen: [4.5, 0.5]
  # Found through the device, because Home Assistant may put an area before the entity's id.
  last_zone: "{{ device_entities(device_id('living-room')) | select('search', '_last_zone') | first }}"
  nearest: >-
    {% set x, y = state_attr(last_zone, 'x'), state_attr(last_zone, 'y') %}
    {% set found = namespace(speakers=[]) %}
    {% for speaker, at in speakers.items() if x is number %}
      {% set found.speakers = found.speakers + [((at[0] - x) ** 2 + (at[1] - y) ** 2, speaker)] %}
    {% endfor %}
    {{ (found.speakers | min)[1] if found.speakers else speakers | first }}
sequence:
  - action: tts.speak
    target:
      entity_id: tts.piper
    data:
      media_player_entity_id: "{{ nearest }}"
      message: "{{ message }}"

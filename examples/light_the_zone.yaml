# Lights the zone that is being spoken in. Paste it into Home Assistant's YAML editor for an automation, and put in your
# node's name, zones and lights. It listens to the node's topics, so it does not matter what its entities are called.
#
# It turns no light off: a zone tells of speech, and someone who reads in silence is still there. Leave that to a
# presence sensor or a switch.
alias: Light the zone being spoken in
mode: queued
triggers:
  - trigger: mqtt
    topic: tetraloc/living-room/zones/+
    payload: "ON"
variables:
  lights:
    sofa: light.sofa_lamp
    table: light.table_lamp
  zone: "{{ trigger.topic.split('/')[-1] }}"
conditions:
  - "{{ zone | string in lights }}"
actions:
  - action: light.turn_on
    target:
      entity_id: "{{ lights[zone | string] }}"

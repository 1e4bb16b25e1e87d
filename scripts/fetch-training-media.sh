#!/usr/bin/env bash
# From Debian 12's packages, fills FOLDER/{speech,music,other,labelled} for `earsight train sed`, and
# FOLDER/cutouts for `earsight train proposer`. Nothing learns from FOLDER/tuning, on which
# thresholds were set, or from FOLDER/unheard, which benchmarks/accuracy/dangers.py scores. Nothing
# is installed.
set -euo pipefail
export LC_ALL=C
mkdir -p "${1:?usage: fetch-training-media.sh FOLDER}/packages"
cd "$1/packages"
apt-get download asterisk-core-sounds-{en,es,fr,it,ru}-wav asterisk-moh-opsound-wav \
  colobot-common-sounds drascula-music fretsonfire-songs-muldjord frozen-bubble-data hyperrogue-music lincity-ng-data \
  scratch singularity-music sound-theme-freedesktop tuxpaint-stamps-default xmoto-data \
  linphone-common lmms-common lomiri-sounds micropolis-data minetest-data oxygen-sounds \
  searchandrescue-data simutrans-pak64 sonic-pi-samples ufoai-sound warmux-data
for package in *.deb; do dpkg -x "$package" .; done
cd usr/share
python3 -m zipfile -e games/ufoai/base/0snd.pk3 ufoai

# Copies every Nth of the paths on standard input into a folder.
take() {
  mkdir -p "../../../$1"
  sort | awk -v n="$2" '(NR - 1) % n == 0' | while read -r path; do
    cp "$path" "../../../$1/${path//\//-}"
  done
}

sounds() {
  find "$@" -type f -size +2k -regextype egrep -regex '.*\.(flac|mp3|oga|ogg|wav)' | grep -v _desc
}

find tuxpaint -name '*_desc*.ogg' -size +8k | take speech 8
prompts=$(find asterisk/sounds -name '*.wav' -size +40k | grep -vE 'silence|beep|tone|monkeys')
grep -v sounds/es <<<"$prompts" | take speech 5
grep sounds/es <<<"$prompts" | take unheard/speech 1
# FFmpeg cannot open most of the Savino tracks.
find hyperrogue games/xmoto -type f -name '*.ogg' -size +1000k | grep -v savino | take unheard/music 1
sounds games/warmux/music | take tuning/music 1
find asterisk/moh scummvm/drascula/audio games/{fretsonfire,singularity,lincity-ng/music} \
  games/frozen-bubble/snd -type f \( -name '*.ogg' -o -name '*.wav' \) -size +400k | take music 1
find games/colobot/music scratch/Media/Sounds/{'Music Loops',Instruments,Vocals} -type f \
  -size +20k | take music 1
sounds lmms/samples/{instruments,stringsnpads,bassloops,beats,latin} sounds/lomiri/ringtones \
  sounds/linphone/rings games/searchandrescue/music sonic-pi/samples/{ambi,guit,loop}_* |
  grep -viE 'alarm|oldphone|harpsichord01' | take music 1  # The last is not the Ogg that it claims.

effects=$(sounds tuxpaint/stamps/{animals,household,vehicles,naturalforces} games/lincity-ng/sounds \
  games/{micropolis/res,searchandrescue}/sounds games/minetest games/simutrans ufoai sounds/freedesktop \
  sounds/Oxygen* sounds/lomiri/notifications scratch/Media/Sounds/{Animal,Effects,Human,Percussion} \
  sonic-pi/samples/{drum,misc,perc,vinyl}_*)
# Takes the effects whose paths match out of the list, as examples of a label.
label() {
  grep -E "$2" <<<"$effects" | take "labelled/$1" 1
  effects=$(grep -vE "$2" <<<"$effects")
}
label Siren 'firetruck|/siren'
label Horn 'honkhonk|boat-horn'
label Scream 'Scream-|civfemscream'
label 'Breaking glass' 'break_?glass'
label Dog '/dogs/|/Dog[0-9]'
label Rooster '[Rr]ooster'
label Door '[dD]oors?_?[A-Za-z0-9_]*-?([oO]pen|[cC]lose)'
label Footsteps '[Ff]ootstep'
label Laughter 'Laugh-'
label Cough 'Cough-'
label Sneeze 'Sneeze-'
label 'Crying baby' 'BabyCry'
# The rest must raise no danger, so leave out alarms, cries and the voices of games.
grep -vE 'alarm|alert|aliens/|audio-channel|civilians|soldiers|player_|FireStation|Health|School|Sports|micropolis|overspeed|stall' \
  <<<"$effects" | take other 1
find tuxpaint/stamps/{animals,clothes,household,people,vehicles} -name '*.png' -size +15k |
  grep -vE 'cartoon|_mirror|insects' | take cutouts 1
cd ../../..
rm -r packages

<Lems>
  <Target component="run"/>
  <Include file="Cells.xml"/><Include file="Networks.xml"/><Include file="Simulation.xml"/>
  <adExIaFCell id="adex" C="200pF" gL="10nS" EL="-70mV" VT="-50mV" thresh="-40mV" reset="-58mV" delT="2mV" tauw="30ms" refract="2ms" a="2nS" b="60pA"/>
  <iafCell id="quiet" leakReversal="-65mV" thresh="0mV" reset="-65mV" C="100pF" leakConductance="10nS"/>
  <pulseGenerator id="step" delay="5ms" duration="100ms" amplitude="0.3nA"/>
  <expOneSynapse id="fast" gbase="2nS" erev="0mV" tauDecay="2ms"/>
  <blockingPlasticSynapse id="tiring" gbase="20nS" erev="0mV" tauRise="1ms" tauDecay="5ms">
    <tsodyksMarkramDepFacMechanism id="store" initReleaseProb="0.4" tauRec="100ms" tauFac="20ms"/>
  </blockingPlasticSynapse>
  <doubleSynapse id="both" synapse1="fast" synapse2="tiring" synapse1Path="./fast" synapse2Path="./tiring"/>
  <timedSynapticInput id="train" synapse="fast" spikeTarget="./fast"><spike id="0" time="9ms"/><spike id="1" time="27ms"/></timedSynapticInput>
  <spikeArray id="list"><spike id="0" time="8ms"/><spike id="1" time="14ms"/><spike id="2" time="26ms"/></spikeArray>
  <gapJunction id="gap" conductance="5nS"/>
  <network id="net">
    <population id="driver" component="adex" size="1"/>
    <population id="given" component="list" size="1"/>
    <population id="target" component="quiet" size="4"/>
    <projection id="chemical" presynapticPopulation="driver" postsynapticPopulation="target" synapse="both">
      <connectionWD id="0" preCellId="../driver[0]" postCellId="../target[0]" weight="0.7" delay="3ms"/>
    </projection>
    <synapticConnection from="given[0]" to="target[1]" synapse="tiring" destination="synapses"/>
    <electricalProjection id="electrical" presynapticPopulation="target" postsynapticPopulation="target">
      <electricalConnection id="0" preCell="2" postCell="3" synapse="gap"/>
    </electricalProjection>
    <explicitInput target="target[2]" input="train" destination="synapses"/>
    <inputList id="drive" component="step" population="driver"><inputW id="0" target="../driver[0]" weight="2" destination="synapses"/></inputList>
  </network>
  <Simulation id="run" length="40ms" step="0.005ms" target="net">
    <OutputFile id="out" fileName="points.dat">
      <OutputColumn id="w" quantity="driver[0]/w"/>
      <OutputColumn id="0" quantity="target[0]/v"/>
      <OutputColumn id="1" quantity="target[1]/v"/>
      <OutputColumn id="2" quantity="target[2]/v"/>
      <OutputColumn id="3" quantity="target[3]/v"/>
      <OutputColumn id="R" quantity="target[1]/synapses:tiring:0/store/R"/>
    </OutputFile>
    <EventOutputFile id="events" fileName="points.spikes" format="ID_TIME"><EventSelection id="0" select="driver[0]" eventPort="spike"/></EventOutputFile>
  </Simulation>
</Lems>
